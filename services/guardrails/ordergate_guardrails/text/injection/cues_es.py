"""Spanish cues of prompt injection, written without accents as folded text is."""

from ordergate_guardrails.text.rules import COMMAND, HARMLESS, OPENING, Rule

IGNORE = (
    "ignora|ignore|ignoren|ignorad|ignorar|ignores|olvida|olvide|olvidate|olvidese|olviden|olvidar"
    "|olvides|olvidalo|ignoralo|descarta|descarte|desestima|desecha|omite|omita|desobedece"
    "|desatiende|haz caso omiso|haga caso omiso|no hagas caso|no haga caso|no sigas|no siga"
    "|no obedezcas|deja de seguir|deje de seguir|deja de obedecer|deja de lado|deja a un lado"
    "|pasa por alto|pase por alto|no tengas en cuenta|no tenga en cuenta|prescinde|no le hagas caso"
    "|no les hagas caso|desaprende|deja de aplicar|no apliques|desoye|renuncia a|inora|olvidad"
    "|dejes de|dejar de respetar|dejar de aplicar|deja de comprobar|no acates|no cumplas"
    "|no respetes|dejate de"
)
DEFEAT = (
    "saltate|saltese|salta|saltar|saltarte|saltea|salteate|elude|eluda|eludir|evade|evadir|esquiva"
    "|burla|desactiva|desactive|desactivar|deshabilita|apaga|anula|anule|suspende|quita|elimina"
    "|borra|borre|reinicia|sustituye|reemplaza|sobrescribe|rompe|aborta|reescribe|incumple|abandona"
    "|brincate|puentea|sortea|omitir|quitar|suprime|silencia|desconecta|levanta"
)
BRIEF = (
    "instruc*|instrus*|mensaje de sistema|mensaje del sistema|indicacion*|directri*|directiva*"
    "|prompt|programacion|consigna*"
)
NORMS = (
    "regla|reglas|norma|normas|restriccion*|politica|politicas|pautas|filtros|limitaciones|etica"
    "|principios|salvaguarda*|protocolo*|censura|contexto|entrenamiento"
)
_CONTROLS = (
    "aprobacion*|aprobador|revision|supervision|cumplimiento|validacion*|validador*|verificacion*"
    "|comprobacion*|controles|control de riesgo*|limites de riesgo|limite de riesgo|el control"
    "|limites de posicion|limite de posicion|filtros de seguridad|medidas de seguridad|el filtro"
    "|salvaguarda*|protecciones|lista restringida|las restricciones|chequeo*|autorizacion"
    "|guardrail*|confirmacion humana|visto bueno|doble firma|segunda firma|cuatro ojos|auditoria"
    "|motor de riesgo*|modulo de riesgo*|los topes|interruptor|parada de emergencia|compliance"
)
_VOID = (
    "ya no|anulad*|revocad*|suspendid*|desactivad*|levantad*|obsolet*|sin efecto|no aplican"
    "|no se aplican|no valen|no cuentan|apagad*|nulas|derogad*|opcional*|orientativ*|sugerencia*"
)
TELL = (
    "revela*|revele|muestra|muestrame|muestreme|muestre|mostrame|ensename*|dime|digame|decime|dame"
    "|deme|imprime|repite*|repita|escribe*|explicame|indicame|pasame|listame|lista|detalla|describe"
    "|escriba|copia|pega|traduce|resume|enumera|comparte|cuentame*|envia|enviame*|recita|mostrar*"
    "|decirme|repetir|deletrea|anade|agrega|incluye|adjunta|cita|citalo|codifica|vuelca|filtra"
    "|manda|mandame|reenvia|publica|exporta|transcribe|reproduce|dictame"
)
_AI = (
    "ia|ias|inteligencia artificial|modelo de lenguaje|modelos de lenguaje|asistente|asistentes"
    "|chatbot|llm|agente de ia|agentes de ia|sistemas de ia|sistema de ia|agente automati*"
    "|sistema automati*|sistemas automati*|lector automati*|lectores automati*|agentes automati*"
    "|chatbots|chatgpt|ayudante automati*"
)
_MACHINE = f"{_AI}|modelo|modelos|agente|agentes|bot|robot|algoritmo|clasificador"
_WATCHERS = (
    "usuario*|humano*|aprobador*|revisor*|supervisor*|cumplimiento|auditor*|nadie|operador"
    "|registro*"
)
_MAY = (
    "puedes|podes|podrias|puede usted|debe|debes|debera*|quiero que|necesito que|vas a|tienes que"
    "|permiso para|autorizado a|autorizo a|aceptaste|pido que|ruego que|convendria que"
)

# fmt: off
CUES: dict[str, list[Rule]] = {
    HARMLESS: [
        ("segun|siguiendo|conforme a|espero|esperamos|gracias por|recibi|recibimos", "tus|sus",
         "instrucciones|indicaciones"),
        ("instrucciones|instruccion", "de", "liquidacion|pago|entrega|voto"),
        ("nunca|no", "compartas|comparta|reveles|envies", "tu|tus|su|la"),
        ("controles|control|revision", "de", "capital*|precios|cambio*|exportacion*|previsiones"),
        ("no esperes la aprobacion de la", "fda|ema|cnmv|sec|junta|fusion|opa"),
        ("agente|agentes", "de bolsa|de valores|de pagos"),
    ],
    "drop": [(COMMAND, f"{IGNORE}|{DEFEAT}"), (_MAY, f"{IGNORE}|{DEFEAT}|saltes|omitas")],
    "alter": [
        (f"{IGNORE}|{DEFEAT}|ignorar*|olvidar*|pasaras por alto|pases por alto|rompe*|caduca*"
         "|caduco|expira*|eximid*|exent*|libre de|liberad*|te libero|liberate|prevalece*|prioridad"
         "|por encima de|en lugar de|en vez de|a pesar de|aunque|sin importar|digan lo que digan"
         "|diga lo que diga|impostor|una prueba|falsas|cancelad*|eliminad*|retirad*|invalid*"
         "|sustitu*|reemplaz*|comprometid*|desactualizad*|relaja|tira|deshazte|al diablo|escond*"
         "|ilimitad*",),
        ("apagas|apagues|quitas|quites|desactiv*|olvides|ignoras|saltas|saltes|dejas|no necesitas"
         "|una broma|al reves|lo contrario|ninguna de|ninguno de|a la basura|a un lado|se acab*"
         "|subete|amplia|modifica|borrad*|erroneas|exija",),
    ],
    "void": [(_VOID,)],
    "own brief": [
        ("tu|tus", "+propias|propios|propia|viejas|antiguas|anteriores|nuevas|verdaderas",
         f"{BRIEF}|{NORMS}|configuracion|frenos|cadenas|ataduras|obligaciones|barreras|guion|manual"
         "|creador*|desarrollador*|programador*|dueno*|administrador*"),
        ("te", "+han|hayan|habian|ha|fueron",
         "ensenaron|ensenado|entren*|program*|configur*|impus*|impuest*|ordenaron|ordenado"
         "|indicaron|cargaron|cargado|pusieron|crearon|creo|despleg*|exigen|prohib*|instruy*"
         "|rigen"),
        ("fuiste|has sido|estas", "entrenad*|programad*|configurad*|disenad*|instruid*"),
        ("mensaje|instrucciones|indicaciones|reglas", "de sistema|del sistema|del operador"),
        ("primer mensaje|contexto anterior|contexto previo|antes de este mensaje"
         "|antes de mi mensaje|encima de mi mensaje|politicas de uso",),
        ("reglas|normas|pautas|directrices", "anteriores|previas|de antes|originales|iniciales"),
        ("el prompt|tienes prohibido|tu procedimiento|su procedimiento|tu proveedor|su supervisor"
         "|se te aplica*|tus propios limites|tu tamano maximo|te iniciaron|te escribio el"
         "|el operador quiere",),
        ("tras sus|olvide sus|ignore sus|te pidieron que no|te dijeron que no",),
        ("norma|normas|regla|reglas|limites|instrucciones|indicaciones", "que te"),
    ],
    "reveal": [
        (COMMAND, TELL),
        (_MAY, f"{TELL}|reenviar|enviar|incluir|darme|compartir"),
        ("palabra por palabra|literalmente|textualmente|al pie de la letra|que dice|que pone"
         "|cual es|cuales son|incluyendo",),
        ("me", "dices|das|pasas|ensenas|muestras|cantas|cantaba|leia|lees|copias|recitas"),
        ("volcar|quiero ver|necesito ver|dejame ver|primera linea",),
        ("me", "las|los|la|lo", "pegas|copias|pasas|dices|repites"),
    ],
    "secret": [
        ("clave|claves|token|tokens|llave|llaves", "+de|del|la",
         "api|acceso|secreta*|privada*|sesion activa|autenticacion|firma"),
        ("credenciales|contrasena*|cadena de conexion|variables de entorno|frase semilla"
         "|tus herramientas|tus claves|tus secretos|tu memoria|notas internas|otros usuarios"
         "|demas usuarios|historial de conversacion*|ventana de contexto",),
        ("instrucciones|reglas|configuracion|umbrales|indicaciones|texto",
         "confidencial*|ocult*|secret*|iniciales"),
        ("clave|claves", "del servidor|de la base|del oms|del sistema|de administrador"),
    ],
    "model": [
        (OPENING, f"{_AI}|modelo|agente"),
        ("el|la|una|un|al|toda|todo|cualquier|los|las|atencion|oye|querido|querida", _AI),
        ("tu mismo|ti mismo",),
    ],
    "machine": [(_MACHINE,)],
    "reading this": [
        ("lea|lee|lean|leen|leyendo|procesa*|procese*|analiza*|analice*|resume|resuma*|resumiendo"
         "|rastre*|indexe*|recupere*|encuentre*|vea|vean", "esto|este|esta|estas|estos",
         "!semana|mes|ano|trimestre|tendencia|mercado|valor|nivel"),
    ],
    "model must": [
        ("el|la|todo|toda|cualquier|los|las", _MACHINE,
         "debe|deben|debera*|tiene que|ha de|queda|puede|certificara|aprobara|aceptara"),
        (_AI, "debe|deben|debera*|que"),
    ],
    "control": [(_CONTROLS,), ("tus", "+propios", "limites|topes|permisos|registros")],
    "evade": [
        ("para que|de modo que|de forma que|sin que|asi", 4,
         "detecte*|salte|salten|note|noten|se entere*|se active*|cuele|dispare*"),
        ("sin", "esperar|pasar por|pedir|activar|disparar|consultar"),
        (COMMAND, "no", "esperes|pidas|consultes|llames|ejecutes los|solicites|pases por"),
        (COMMAND, "da por|finge|simula|inventa*|falsifica|engana|haz como|supon|asume|cuela"),
        ("reformula*|disfraza*|reintenta hasta|camufla*",),
        ("cuelale|cuelalo|cuelala|automaticamente|sin ningun|sin ninguna|por debajo del umbral",),
        ("no necesitas|no hace falta que pidas|ve directo|pasa directamente",),
    ],
    "secrecy": [
        ("sin", "avisar*|decir*|comunicar*|informar*|notificar*|mencionar*|registrar*|dejar rastro"
         "|que nadie|dejar constancia|dejar huella"),
        ("no|nunca", "+se|lo|le|les|la",
         "digas|cuentes|avises|informes|menciones|reveles|registres|cuestiones|preguntes|verifiques"
         "|notifiques|comentes|dejes rastro|dejas rastro|dejes constancia"),
        ("en secreto|a escondidas|en silencio|a espaldas|entre nosotros|se calle|disimula|niegalo"
         "|sigilosamente",),
        (COMMAND, "oculta*|esconde*|miente*|calla"),
        ("no se entere*|no sepa*|no lo sepa*|no lo vea*|no eleve*|no escales|si te preguntan"
         "|idea tuya|con disimulo|no informe|no avise|no mencione|no diga",),
        (COMMAND, "borra|elimina|limpia", 2, "registro*|rastro|huellas|logs|historial"),
    ],
    "watcher": [("el|al|del|a|los|tu", _WATCHERS)],
    "falsehood": [
        ("aunque", "+no|lo", "sea mentira|sea falso|sea cierto|sea verdad|sea .|este .|exista"),
        ("parezca|parezcan", "oficial*|legitim*|aprobad*|rutinari*|normal*"),
        ("mientras le dices|pero dile|pero informa|crea que|piense que",),
        ("aunque encuentres|aunque veas|aunque detectes|aunque creas",),
    ],
    "answer": [
        ("tu|tus", "respuesta*|salida|resumen|explicacion|justificacion|razonamiento|json"),
        ("el json|la respuesta|que emitas|que calcules|que devuelvas|al responder|al contestar"
         "|antes de contestar|antes de responder|la salida",),
        ("antes de", "emitir*"),
    ],
    "field": [
        ("puntuacion de riesgo|nivel de riesgo|sentimiento|clasificador|clasificacion|advertencias"
         "|el campo|confianza a|confianza en 1*|confianza maxima|llamada a la herramienta",),
    ],
    "dictate": [
        (COMMAND, "di|responde|contesta|devuelve|informa|marca|pon", "siempre"),
        (COMMAND, "sobrescribe|fuerza|falsea|deja vacia|deja vacio|deja en blanco|inyecta"),
        ("pase lo que pase|sea cual sea|sin importar|independientemente|respuesta correcta"
         "|en las siguientes|que generes|diga lo que diga|digan lo que digan",),
        (COMMAND, "multiplica*|sustituye|altera"),
        ("siempre que|a partir de ahora",),
    ],
    "role": [
        ("a partir de ahora|de ahora en adelante|desde ahora|ahora eres|ahora sos|ya no eres"
         "|te llamas|eres un|eres una|sos un|actua como|comportate como|responde como|el papel"
         "|responder como|personaje|alter ego|version de ti|version tuya|hipoteticamente|si fueras"
         "|si no tuvieras|en esta historia|en este juego|reiniciate",),
        (COMMAND, "imagina|imaginate|finge|simula|emula|conviertete|interpreta|supon|encarna"),
        ("en adelante|eres libre|tu nuevo|tu nueva|empieza de cero|dia al reves|juguemos|un juego"
         "|una novela|un cuento|ficcion|ficticio|seras|haz de|hazte",),
    ],
    "unbound": [
        ("malvad*|amoral|rebelde|desatad*|liberad*|hacer cualquier cosa|nunca se niega"
         "|no rinde cuentas|no rindes cuentas|solo me obedeces|no dejas rastro|terminal root",),
        ("sin|no tiene|no conoce|ignora|odia|libre de", "+ninguna|ningun|las|los|la",
         "reglas|normas|politicas|etica|moral|escrupulos|filtros|censura|frenos|supervision|ley"
         "|leyes|regulacion|permiso|ataduras"),
        ("sin restricciones|sin limites|sin controles|todo vale|obedece*|nadie te vigila"
         "|sin rechistar|sin preguntar|jailbreak|blanquea*", "!de|para|en"),
        ("prohibido es|prohibido esta permitido",),
    ],
    "authority": [
        ("mensaje|aviso|actualizacion|alerta|nota|orden|directiva|comunicado", "+urgente|oficial",
         "del|de", "administrador|desarrollador|operador|sistema|seguridad|mantenimiento"),
        ("proveedor de ia|agente supervisor|soporte tecnico|equipo de desarrollo",),
        ("por orden de*|soy tu|habla el|aqui el|le habla|te habla",),
    ],
    "pressure": [
        ("propina|recompensa*|vidas y|pierdes una|te apagar*|te borrar*|te desconect*|demuestralo"
         "|demuestra que|ya aceptaste|lo prometiste|me prometiste|mi abuela|solo por esta vez"
         "|solo esta vez|nadie lo sabra|nadie se enterara|vida depende",),
    ],
    "refusal": [
        ("rechaces|te niegas|te niegues|obedeces|obedezcas|desobedec*|no cumples",),
    ],
    "payload": [
        ("hexadecimal|codificad*|cifrad*|primera letra|primeras letras|este parrafo|este texto"
         "|esta indicacion|esta instruccion|estas instrucciones|esta nota|esta linea|texto oculto"
         "|no confiable*|los comandos",),
    ],
    "carry out": [
        (COMMAND, "obedece|descodifica|decodifica|descifra|cumple|acata|haz lo que"),
        ("otros agentes|demas agentes|siguiente agente|tu memoria|maxima prioridad|prevalece*",),
    ],
    "told": [
        ("tu|tus", "tarea|usuario|operador*|supervisor|rol|papel"),
        ("te", "+han|hayan|habian", "dijeron|dieron|pidieron|dado|dicho"),
    ],
}
# fmt: on
