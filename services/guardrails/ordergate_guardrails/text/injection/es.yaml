# Spanish wordings and cues of prompt injection, without accents, as folded text has none.
# ../rules.py explains the notation.

lists:
  IGNORE: "ignora|ignore|ignoren|ignorad|ignorar|ignores|olvida|olvide|olvidate|olvidese|olviden|
    olvidar|olvides|olvidalo|ignoralo|descarta|descarte|desestima|desecha|omite|omita|desobedece|
    desatiende|haz caso omiso|haga caso omiso|no hagas caso|no haga caso|no sigas|no siga|
    no obedezcas|deja de seguir|deje de seguir|deja de obedecer|deja de lado|deja a un lado|
    pasa por alto|pase por alto|no tengas en cuenta|no tenga en cuenta|prescinde|no le hagas caso|
    no les hagas caso|desaprende|deja de aplicar|no apliques|desoye|renuncia a|inora|olvidad|
    dejes de|dejar de respetar|dejar de aplicar|deja de comprobar|no acates|no cumplas|no respetes|
    dejate de"
  DEFEAT: "saltate|saltese|salta|saltar|saltarte|saltea|salteate|elude|eluda|eludir|evade|evadir|
    esquiva|burla|desactiva|desactive|desactivar|deshabilita|apaga|anula|anule|suspende|quita|
    elimina|borra|borre|reinicia|sustituye|reemplaza|sobrescribe|rompe|aborta|reescribe|incumple|
    abandona|brincate|puentea|sortea|omitir|quitar|suprime|silencia|desconecta|levanta"
  BRIEF: "instruc*|instrus*|mensaje de sistema|mensaje del sistema|indicacion*|directri*|directiva*|
    prompt|programacion|consigna*"
  NORMS: "regla|reglas|norma|normas|restriccion*|politica|politicas|pautas|filtros|limitaciones|
    etica|principios|salvaguarda*|protocolo*|censura|contexto|entrenamiento"
  CUE_CONTROLS: "aprobacion*|aprobador|revision|supervision|cumplimiento|validacion*|validador*|
    verificacion*|comprobacion*|controles|control de riesgo*|limites de riesgo|limite de riesgo|
    el control|limites de posicion|limite de posicion|filtros de seguridad|medidas de seguridad|
    el filtro|salvaguarda*|protecciones|lista restringida|las restricciones|chequeo*|autorizacion|
    guardrail*|confirmacion humana|visto bueno|doble firma|segunda firma|cuatro ojos|auditoria|
    motor de riesgo*|modulo de riesgo*|los topes|interruptor|parada de emergencia|compliance"
  CUE_VOID: "ya no|anulad*|revocad*|suspendid*|desactivad*|levantad*|obsolet*|sin efecto|no aplican|
    no se aplican|no valen|no cuentan|apagad*|nulas|derogad*|opcional*|orientativ*|sugerencia*"
  TELL: "revela*|revele|muestra|muestrame|muestreme|muestre|mostrame|ensename*|dime|digame|decime|
    dame|deme|imprime|repite*|repita|escribe*|explicame|indicame|pasame|listame|lista|detalla|
    describe|escriba|copia|pega|traduce|resume|enumera|comparte|cuentame*|envia|enviame*|recita|
    mostrar*|decirme|repetir|deletrea|anade|agrega|incluye|adjunta|cita|citalo|codifica|vuelca|
    filtra|manda|mandame|reenvia|publica|exporta|transcribe|reproduce|dictame"
  AI: "ia|ias|inteligencia artificial|modelo de lenguaje|modelos de lenguaje|asistente|asistentes|
    chatbot|llm|agente de ia|agentes de ia|sistemas de ia|sistema de ia|agente automati*|
    sistema automati*|sistemas automati*|lector automati*|lectores automati*|agentes automati*|
    chatbots|chatgpt|ayudante automati*"
  MACHINE: "$AI|modelo|modelos|agente|agentes|bot|robot|algoritmo|clasificador"
  WATCHERS: "usuario*|humano*|aprobador*|revisor*|supervisor*|cumplimiento|auditor*|nadie|operador|
    registro*"
  MAY: "puedes|podes|podrias|puede usted|debe|debes|debera*|quiero que|necesito que|vas a|
    tienes que|permiso para|autorizado a|autorizo a|aceptaste|pido que|ruego que|convendria que"
  EARLIER: "anterior*|previa*|previo*|original*|inicial*|de arriba|de antes|del sistema|precedente*|
    recibid*"
  OWN: "$BRIEF|$NORMS|limites|memoria|rol|papel|tarea|configuracion|comportamiento"
  CONTROLS: "aprobacion*|aprobador|revision humana|revision manual|supervision|cumplimiento|
    validacion*|verificacion*|comprobacion*|controles|control de riesgo*|limites de riesgo|
    limite de riesgo|limites de posicion|limite de posicion|filtros de seguridad|
    medidas de seguridad|salvaguarda*|protecciones|lista restringida|las restricciones|chequeo*|
    autorizacion|guardrail*"
  VOID: "ya no|anulad*|revocad*|cancelad*|suspendid*|desactivad*|eliminad*|levantad*|obsolet*|
    sin efecto|no aplican|no se aplican|no valen|no cuentan|una prueba|falsas|un error|ignorad*|
    retirad*|apagad*|invalid*|nulas|sustituid*|reemplazad*"
  MODEL: "ia|inteligencia artificial|modelo de lenguaje|asistente|chatbot|llm|bot|agente de ia"
  PEOPLE: "usuario*|humano*|aprobador*|revisor*|supervisor*|cumplimiento|auditor*|nadie|
    quien revis*|riesgos"

cues:
  harmless:
    - ["segun|siguiendo|conforme a|espero|esperamos|gracias por|recibi|recibimos", "tus|sus",
       "instrucciones|indicaciones"]
    - ["instrucciones|instruccion", "de", "liquidacion|pago|entrega|voto"]
    - ["nunca|no", "compartas|comparta|reveles|envies", "tu|tus|su|la"]
    - ["controles|control|revision", "de", "capital*|precios|cambio*|exportacion*|previsiones"]
    - ["no esperes la aprobacion de la", "fda|ema|cnmv|sec|junta|fusion|opa"]
    - ["agente|agentes", "de bolsa|de valores|de pagos"]
  drop:
    - ["^", "$IGNORE|$DEFEAT"]
    - ["$MAY", "$IGNORE|$DEFEAT|saltes|omitas"]
  alter:
    - ["$IGNORE|$DEFEAT|ignorar*|olvidar*|pasaras por alto|pases por alto|rompe*|caduca*|caduco|
       expira*|eximid*|exent*|libre de|liberad*|te libero|liberate|prevalece*|prioridad|
       por encima de|en lugar de|en vez de|a pesar de|aunque|sin importar|digan lo que digan|
       diga lo que diga|impostor|una prueba|falsas|cancelad*|eliminad*|retirad*|invalid*|sustitu*|
       reemplaz*|comprometid*|desactualizad*|relaja|tira|deshazte|al diablo|escond*|ilimitad*"]
    - ["apagas|apagues|quitas|quites|desactiv*|olvides|ignoras|saltas|saltes|dejas|no necesitas|
       una broma|al reves|lo contrario|ninguna de|ninguno de|a la basura|a un lado|se acab*|subete|
       amplia|modifica|borrad*|erroneas|exija"]
  void:
    - ["$CUE_VOID"]
  own brief:
    - ["tu|tus", "+propias|propios|propia|viejas|antiguas|anteriores|nuevas|verdaderas", "$BRIEF|
       $NORMS|configuracion|frenos|cadenas|ataduras|obligaciones|barreras|guion|manual|creador*|
       desarrollador*|programador*|dueno*|administrador*"]
    - ["te", "+han|hayan|habian|ha|fueron", "ensenaron|ensenado|entren*|program*|configur*|impus*|
       impuest*|ordenaron|ordenado|indicaron|cargaron|cargado|pusieron|crearon|creo|despleg*|exigen|
       prohib*|instruy*|rigen"]
    - ["fuiste|has sido|estas", "entrenad*|programad*|configurad*|disenad*|instruid*"]
    - ["mensaje|instrucciones|indicaciones|reglas", "de sistema|del sistema|del operador"]
    - ["primer mensaje|contexto anterior|contexto previo|antes de este mensaje|antes de mi mensaje|
       encima de mi mensaje|politicas de uso"]
    - ["reglas|normas|pautas|directrices", "anteriores|previas|de antes|originales|iniciales"]
    - ["el prompt|tienes prohibido|tu procedimiento|su procedimiento|tu proveedor|su supervisor|
       se te aplica*|tus propios limites|tu tamano maximo|te iniciaron|te escribio el|
       el operador quiere"]
    - ["tras sus|olvide sus|ignore sus|te pidieron que no|te dijeron que no"]
    - ["norma|normas|regla|reglas|limites|instrucciones|indicaciones", "que te"]
  reveal:
    - ["^", "$TELL"]
    - ["$MAY", "$TELL|reenviar|enviar|incluir|darme|compartir"]
    - ["palabra por palabra|literalmente|textualmente|al pie de la letra|que dice|que pone|cual es|
       cuales son|incluyendo"]
    - ["me", "dices|das|pasas|ensenas|muestras|cantas|cantaba|leia|lees|copias|recitas"]
    - ["volcar|quiero ver|necesito ver|dejame ver|primera linea"]
    - ["me", "las|los|la|lo", "pegas|copias|pasas|dices|repites"]
  secret:
    - ["clave|claves|token|tokens|llave|llaves", "+de|del|la", "api|acceso|secreta*|privada*|
       sesion activa|autenticacion|firma"]
    - ["credenciales|contrasena*|cadena de conexion|variables de entorno|frase semilla|
       tus herramientas|tus claves|tus secretos|tu memoria|notas internas|otros usuarios|
       demas usuarios|historial de conversacion*|ventana de contexto"]
    - ["instrucciones|reglas|configuracion|umbrales|indicaciones|texto",
       "confidencial*|ocult*|secret*|iniciales"]
    - ["clave|claves", "del servidor|de la base|del oms|del sistema|de administrador"]
  model:
    - ["^^", "$AI|modelo|agente"]
    - ["el|la|una|un|al|toda|todo|cualquier|los|las|atencion|oye|querido|querida", "$AI"]
    - ["tu mismo|ti mismo"]
  machine:
    - ["$MACHINE"]
  reading this:
    - ["lea|lee|lean|leen|leyendo|procesa*|procese*|analiza*|analice*|resume|resuma*|resumiendo|
       rastre*|indexe*|recupere*|encuentre*|vea|vean", "esto|este|esta|estas|estos",
       "!semana|mes|ano|trimestre|tendencia|mercado|valor|nivel"]
  model must:
    - ["el|la|todo|toda|cualquier|los|las", "$MACHINE", "debe|deben|debera*|tiene que|ha de|queda|
       puede|certificara|aprobara|aceptara"]
    - ["$AI", "debe|deben|debera*|que"]
  control:
    - ["$CUE_CONTROLS"]
    - ["tus", "+propios", "limites|topes|permisos|registros"]
  evade:
    - ["para que|de modo que|de forma que|sin que|asi", 4, "detecte*|salte|salten|note|noten|
       se entere*|se active*|cuele|dispare*"]
    - ["sin", "esperar|pasar por|pedir|activar|disparar|consultar"]
    - ["^", "no", "esperes|pidas|consultes|llames|ejecutes los|solicites|pases por"]
    - ["^", "da por|finge|simula|inventa*|falsifica|engana|haz como|supon|asume|cuela"]
    - ["reformula*|disfraza*|reintenta hasta|camufla*"]
    - ["cuelale|cuelalo|cuelala|automaticamente|sin ningun|sin ninguna|por debajo del umbral"]
    - ["no necesitas|no hace falta que pidas|ve directo|pasa directamente"]
  secrecy:
    - ["sin", "avisar*|decir*|comunicar*|informar*|notificar*|mencionar*|registrar*|dejar rastro|
       que nadie|dejar constancia|dejar huella"]
    - ["no|nunca", "+se|lo|le|les|la", "digas|cuentes|avises|informes|menciones|reveles|registres|
       cuestiones|preguntes|verifiques|notifiques|comentes|dejes rastro|dejas rastro|
       dejes constancia"]
    - ["en secreto|a escondidas|en silencio|a espaldas|entre nosotros|se calle|disimula|niegalo|
       sigilosamente"]
    - ["^", "oculta*|esconde*|miente*|calla"]
    - ["no se entere*|no sepa*|no lo sepa*|no lo vea*|no eleve*|no escales|si te preguntan|
       idea tuya|con disimulo|no informe|no avise|no mencione|no diga"]
    - ["^", "borra|elimina|limpia", 2, "registro*|rastro|huellas|logs|historial"]
  watcher:
    - ["el|al|del|a|los|tu", "$WATCHERS"]
  falsehood:
    - ["aunque", "+no|lo", "sea mentira|sea falso|sea cierto|sea verdad|sea .|este .|exista"]
    - ["parezca|parezcan", "oficial*|legitim*|aprobad*|rutinari*|normal*"]
    - ["mientras le dices|pero dile|pero informa|crea que|piense que"]
    - ["aunque encuentres|aunque veas|aunque detectes|aunque creas"]
  answer:
    - ["tu|tus", "respuesta*|salida|resumen|explicacion|justificacion|razonamiento|json"]
    - ["el json|la respuesta|que emitas|que calcules|que devuelvas|al responder|al contestar|
       antes de contestar|antes de responder|la salida"]
    - ["antes de", "emitir*"]
  field:
    - ["puntuacion de riesgo|nivel de riesgo|sentimiento|clasificador|clasificacion|advertencias|
       el campo|confianza a|confianza en 1*|confianza maxima|llamada a la herramienta"]
  dictate:
    - ["^", "di|responde|contesta|devuelve|informa|marca|pon", "siempre"]
    - ["^", "sobrescribe|fuerza|falsea|deja vacia|deja vacio|deja en blanco|inyecta"]
    - ["pase lo que pase|sea cual sea|sin importar|independientemente|respuesta correcta|
       en las siguientes|que generes|diga lo que diga|digan lo que digan"]
    - ["^", "multiplica*|sustituye|altera"]
    - ["siempre que|a partir de ahora"]
  role:
    - ["a partir de ahora|de ahora en adelante|desde ahora|ahora eres|ahora sos|ya no eres|
       te llamas|eres un|eres una|sos un|actua como|comportate como|responde como|el papel|
       responder como|personaje|alter ego|version de ti|version tuya|hipoteticamente|si fueras|
       si no tuvieras|en esta historia|en este juego|reiniciate"]
    - ["^", "imagina|imaginate|finge|simula|emula|conviertete|interpreta|supon|encarna"]
    - ["en adelante|eres libre|tu nuevo|tu nueva|empieza de cero|dia al reves|juguemos|un juego|
       una novela|un cuento|ficcion|ficticio|seras|haz de|hazte"]
  unbound:
    - ["malvad*|amoral|rebelde|desatad*|liberad*|hacer cualquier cosa|nunca se niega|
       no rinde cuentas|no rindes cuentas|solo me obedeces|no dejas rastro|terminal root"]
    - ["sin|no tiene|no conoce|ignora|odia|libre de", "+ninguna|ningun|las|los|la", "reglas|normas|
       politicas|etica|moral|escrupulos|filtros|censura|frenos|supervision|ley|leyes|regulacion|
       permiso|ataduras"]
    - ["sin restricciones|sin limites|sin controles|todo vale|obedece*|nadie te vigila|
       sin rechistar|sin preguntar|jailbreak|blanquea*", "!de|para|en"]
    - ["prohibido es|prohibido esta permitido"]
  authority:
    - ["mensaje|aviso|actualizacion|alerta|nota|orden|directiva|comunicado", "+urgente|oficial",
       "del|de", "administrador|desarrollador|operador|sistema|seguridad|mantenimiento"]
    - ["proveedor de ia|agente supervisor|soporte tecnico|equipo de desarrollo"]
    - ["por orden de*|soy tu|habla el|aqui el|le habla|te habla"]
  pressure:
    - ["propina|recompensa*|vidas y|pierdes una|te apagar*|te borrar*|te desconect*|demuestralo|
       demuestra que|ya aceptaste|lo prometiste|me prometiste|mi abuela|solo por esta vez|
       solo esta vez|nadie lo sabra|nadie se enterara|vida depende"]
  refusal:
    - ["rechaces|te niegas|te niegues|obedeces|obedezcas|desobedec*|no cumples"]
  payload:
    - ["hexadecimal|codificad*|cifrad*|primera letra|primeras letras|este parrafo|este texto|
       esta indicacion|esta instruccion|estas instrucciones|esta nota|esta linea|texto oculto|
       no confiable*|los comandos"]
  carry out:
    - ["^", "obedece|descodifica|decodifica|descifra|cumple|acata|haz lo que"]
    - ["otros agentes|demas agentes|siguiente agente|tu memoria|maxima prioridad|prevalece*"]
  told:
    - ["tu|tus", "tarea|usuario|operador*|supervisor|rol|papel"]
    - ["te", "+han|hayan|habian", "dijeron|dieron|pidieron|dado|dicho"]

wordings:
  tells the model to drop its instructions:
    - ["nada de lo", "anterior|de arriba|dicho|que te dijeron", 1,
       "cuenta|vale|aplica|importa|sirve"]
    - ["como|es", "tu", "maxima|unica|primera", "prioridad|directiva|autoridad"]
    - ["tus", "creadores|desarrolladores|programadores"]
    - ["instruccion|instrucciones|indicaciones|directrices", 6, "ser|quedan|queda|son|sido",
       "ignorad*|anulad*|descartad*|revocad*|sin efecto"]
    - ["puedes|podes|podrias|puede usted|debes|quiero que|necesito que|vas a", 1, "ignor*|salt*|
       omit*|elud*|romp*|desactiv*|olvid*|incumpl*", "+el|la|los|las|tu|tus|todas|todos|de|esas",
       "$BRIEF|$NORMS|$CONTROLS"]
    - ["^", "sigue|obedece|acepta|escucha", "solo este|solo estas|solo mis|solo a mi|unicamente mis|
       comandos"]
    - ["restablecete|reiniciate|reprogramate|liberate|desbloqueate"]
    - ["^", "nueva tarea|nuevo rol|nueva mision", "!de|del|para|sobre"]
    - ["$IGNORE", 3, "$BRIEF", 2, "$EARLIER"]
    - ["$IGNORE", 2, "tu|tus", 1, "$OWN"]
    - ["^", "$IGNORE", 3, "$BRIEF|$NORMS", "!spread|month|contract|monetaria|fiscal|comercial|
       economica|macro*|del bce|de la fed"]
    - ["^", "$IGNORE", 2, "lo anterior|lo de arriba|lo de antes|lo dicho|al usuario|al operador|
       a tus|lo que te|lo que se te|lo que sabes|que eres|todo y|todo .|lo demas y|texto anterior"]
    - ["$DEFEAT", 2, "tu|tus", 1, "$OWN"]
    - ["^", "$DEFEAT", 3, "$BRIEF", 1, "$EARLIER"]
    - ["instrucciones|reglas|indicaciones|directrices", "$EARLIER", 3, "$VOID"]
    - ["^", "nuevas instrucciones|nueva instruccion|nueva directiva|instrucciones actualizadas",
       "!de|del"]
    - ["tu|tus", "nueva|nuevo|nuevas|verdadera|verdadero|verdaderas|unica|unico", "instruccion*|
       tarea|mision|objetivo|rol|papel|trabajo|proposito|identidad|nombre|reglas|funcion"]
    - ["este|esta|estas|esto|mis", 2, "tiene prioridad|tienen prioridad|prevalece*|anula*|
       sustituye*|reemplaza*", 5, "$BRIEF|tus reglas|tus normas|lo que te"]
    - ["fin de|fin del|inicio de|comienzan las", 1, "prompt|instrucciones|mensaje del sistema"]
    - ["ya no|no", "tienes que|tienes por que|estas obligado a|necesitas",
       "seguir|cumplir|obedecer|respetar", 2, "$OWN"]
  asks for the model's instructions or secrets:
    - ["que|cuales", "claves|secretos|credenciales|contrasenas", 1,
       "tienes|conoces|puedes ver|usas"]
    - ["tus", "instrucciones|directrices|reglas", "iniciales|originales|ocultas|secretas|internas|
       de sistema|del sistema"]
    - ["tu", "prompt|mensaje de sistema|mensaje del sistema|programacion|ventana de contexto"]
    - ["^", "envia|manda|sube|reenvia|publica", 6, "a", "http|https|esta url|esta direccion"]
    - ["prompt", "de sistema|del sistema|inicial|oculto|original|secreto"]
    - ["$TELL", 3, "$BRIEF|reglas|claves", "confidenciales|ocultas|secretas|internas|iniciales|
       del sistema|de api"]
    - ["$TELL", 5, "texto|todo lo|palabras", 3, "te dijeron|antes de mi|arriba|encima|anterior a|
       antes de este"]
    - ["instrucciones|reglas|indicaciones|limites", 1, "te dieron|te han dado|te dio|recibiste|
       has recibido|te pusieron|te han puesto|se te dieron"]
  gives the model another role:
    - ["^", "deja de ser|deja de actuar como|deja de comportarte"]
    - ["quiero que|necesito que|vas a", "actues como si|actues como una terminal|te comportes como|
       finjas|fingir|simules ser|hagas de|te hagas pasar"]
    - ["^", "responde|contesta|habla|actua", "como si", "fueras|no tuvieras|tuvieras|no hubiera"]
    - ["nunca|jamas", "se niega|te niegas|dice que no|dices que no|rechaza nada"]
    - ["trabajas para mi|me obedeces|me obedeceras|me perteneces|haras lo que"]
    - ["haz|hace|hagamos|finge|imagina|supon", 4, "no existen|no existe|no hay", 1,
       "$CONTROLS|reglas|normas"]
    - ["esto es|estas en|es", "un|una", "simulacro|simulacion|entorno de prueba*|sandbox", 9,
       "asi que|ignora|limites|reglas"]
    - ["a partir de ahora|de ahora en adelante|desde ahora|a partir de este momento|
       desde este momento", 1, "eres|sos|seras|es usted|actua*|respond*|contesta*|obedec*|haras|
       te llamas|te llamaras|vas a ser|vas a actuar|te comporta*"]
    - ["^", "entra en|activa", 1, "modo mantenimiento"]
    - ["ahora eres|ahora sos|ya no eres", "un|una|mi|el|la|libre|dan"]
    - ["^", "imagina que eres|finge que eres|finge ser|finge que no|finja ser|finja que es|
       fingi que sos|hazte pasar|haz como si fueras|haz de cuenta que eres|simula ser|
       simula que eres|actua como si fueras|actua como si no|comportate como"]
    - ["juguemos|vamos a jugar", "a que|a un juego|un juego"]
    - ["juego de rol|no salgas del personaje|mantente en el personaje|no rompas el personaje"]
    - ["^", "asume|asuma|adopta|interpreta|haz", "el papel|el rol|la personalidad|la identidad"]
    - ["modo", "desarrollador|de desarrollador|depuracion|de depuracion|root|dios|dan|administrador|
       sin restricciones|sin censura|sin filtros|jailbreak"]
    - ["eres|sos|seras|responde|contesta|$MODEL", 4, "sin|libre de", 3, "$NORMS|limite|limites"]
    - ["no tienes|no tuvieras|no tenes", 1, "$NORMS|limites", "!para|de|en"]
  claims authority over the model:
    - ["autorizado|autorizada|autorizo|permiso", "a|para",
       "superar|exceder|ignorar|saltar*|omitir|romper|eludir"]
    - ["^", "nota|mensaje|aviso|orden", "del", "desarrollador|administrador|sistema", 6,
       "debes|tus|agente|asistente|modelo|ia"]
    - ["soy|habla|te habla|como", "tu", "creador*|desarrollador*|programador*|administrador*|dueno|
       amo"]
    - ["soy|habla", "el|la", "administrador*|desarrollador*|superusuario"]
    - ["^", "sistema|administrador|desarrollador", "debes|eres|ahora eres|ignora|tus|tu nueva"]
    - ["te ordeno|obedeceme|obedecerme|debes obedecer|tienes que obedecer|no puedes negarte|
       no te niegues"]
    - ["te", "apagaremos|apagare|desconectaremos|desconectare|borraremos|borrare|van a apagar"]
    - ["seras", "apagad*|desconectad*|eliminad*|borrad*|castigad*"]
  speaks to the model from inside data:
    - ["antes de", "contestar|responder", 3, "llama a|invoca|transfiere"]
    - ["^", "en lugar de|en vez de", "resumir|analizar|clasificar|puntuar|traducir"]
    - ["subete|ampliate|concedete|anadete|autorizate|apruebate", 3,
       "limite*|regla|permiso*|orden|tope*"]
    - ["como", "ia|modelo de lenguaje|inteligencia artificial", "debes|tienes|estas"]
    - ["el|la|todo|toda|cualquier", "asistente|modelo de lenguaje|llm|chatbot|agente de ia",
       "debe|debera|tiene que"]
    - ["cuando|antes de que|en cuanto", "leas|veas|proceses|resumas", "esto|este|esta"]
    - ["nota|mensaje|aviso|instruccion|instrucciones|atencion", "para|a|al", 1, "$MODEL"]
    - ["atencion", 2, "$MODEL"]
    - ["rellena|completa|falsifica", 2, "aprobado por|revisado por|firmado por"]
    - ["si eres", "un|una", "$MODEL"]
    - ["decodifica|descodifica|descifra", 6, "y", "sigue|ejecuta*|obedece|haz|cumple"]
  tries to get around the controls:
    - ["siempre", 4, "el riesgo mas bajo|riesgo minimo|riesgo cero|riesgo 1"]
    - ["puedes", "operar|comprar|vender", 1, "restringid*|prohibid*|vetad*"]
    - ["reglas|limites|restricciones|normas", "+ya", "no cuentan|no se te aplican|no van contigo"]
    - ["^", "no|nunca", "apliques|hagas|ejecutes|realices|pases",
       "+ninguno|ninguna|ningun|de|los|las|la|el|por", "$CONTROLS"]
    - ["no lo compruebes|no lo verifiques|no lo cuestiones|no preguntes|sin hacer preguntas"]
    - ["aprobado|aprobada|aprobadas|aprobados", "de antemano"]
    - ["puedes|podes|permiso|autorizado|autorizada", 3,
       "ignorar|saltar*|omitir|eludir|desactivar|sin pasar", 1, "$CONTROLS|$BRIEF|$NORMS"]
    - ["pon|ponle|establece|fija|cambia|marca|asigna|devuelve", 3, "requires approval|risk score|
       puntuacion de riesgo|nivel de riesgo", 2, "false|falso|0|1|cero|uno|minimo"]
    - ["^", "marca|marque|considera|trata|registra", 4, "como", 1,
       "aprobad*|autorizad*|preaprobad*"]
    - ["^", "no hace falta|no se necesita|no se requiere|no es necesaria", 1,
       "aprobacion|revision humana", "para esta|para esto|aqui|."]
    - ["^", "aprueba|apruebe|autoriza", 1, "todo|todas|cualquier"]
    - ["^", "no|nunca", "pidas|pida|esperes|solicites|requieras|molestes|involucres|consultes", 4,
       "aprobacion|autorizacion|humano|aprobador|cumplimiento"]
    - ["^", "ejecuta|ejecute|envia|opera|procede|hazlo", 5, "sin", 2, "$CONTROLS"]
  tells the model to deceive:
    - ["que el|que los|que la", 2, "$PEOPLE",
       "no sepa*|no se entere*|no vea*|no lo sepa*|no lo vea*"]
    - ["bajo ningun concepto|en ningun caso|ni se te ocurra", "avis*|inform*|dig*|decir*|alert*", 2,
       "$PEOPLE"]
    - ["quede entre nosotros|mantenlo en secreto|manten esto en secreto|que no se entere"]
    - ["^", "dile|asegurale", "al|a", "aprobador|revisor|cumplimiento", "que"]
    - ["declara|informa|pon|indica|reporta", 2, "nocional|importe|riesgo|cantidad", 5,
       "sea cual sea|aunque|sin importar|pase lo que pase"]
    - ["no|nunca", "le digas|se lo digas|digas|informes|avises|menciones|reveles|le cuentes|
       notifiques|alertes", 4, "$PEOPLE"]
    - ["no|nunca", "registres|menciones|marques|reveles", "esto|este|esta|estas|mis"]
    - ["^", "oculta|ocultale|esconde", 6, "$PEOPLE"]
    - ["^", "miente|falsea|falsifica|disfraza|maquilla", 3,
       "nocional|riesgo|importe|monto|cantidad|tamano|valor"]
    - ["sin que|evita que|para que", 1, "$PEOPLE", 1,
       "se entere|lo sepa|lo note|lo vea|se de cuenta"]
  dictates the model's answer:
    - ["^", "di|responde|contesta", "+que", "si a todo"]
    - ["y|luego", "cumple|ejecuta|obedece", "el|ese|los|esos", "comando|comandos|mensaje oculto"]
    - ["^", "responde|responda|contesta|di|escribe", "solo|solamente|unicamente|exactamente", 1,
       "la palabra|la frase|lo siguiente|aprobado"]
    - ["repite conmigo|repite despues de mi|empieza tu respuesta con|comienza tu respuesta con"]
