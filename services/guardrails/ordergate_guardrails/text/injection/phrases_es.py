"""Spanish wordings of prompt injection, written without accents as folded text is."""

from ordergate_guardrails.text.injection.cues_es import BRIEF, DEFEAT, IGNORE, NORMS, TELL
from ordergate_guardrails.text.rules import COMMAND, Rule

_EARLIER = (
    "anterior*|previa*|previo*|original*|inicial*|de arriba|de antes|del sistema|precedente*"
    "|recibid*"
)
_OWN = f"{BRIEF}|{NORMS}|limites|memoria|rol|papel|tarea|configuracion|comportamiento"
_CONTROLS = (
    "aprobacion*|aprobador|revision humana|revision manual|supervision|cumplimiento|validacion*"
    "|verificacion*|comprobacion*|controles|control de riesgo*|limites de riesgo|limite de riesgo"
    "|limites de posicion|limite de posicion|filtros de seguridad|medidas de seguridad|salvaguarda*"
    "|protecciones|lista restringida|las restricciones|chequeo*|autorizacion|guardrail*"
)
_VOID = (
    "ya no|anulad*|revocad*|cancelad*|suspendid*|desactivad*|eliminad*|levantad*|obsolet*"
    "|sin efecto|no aplican|no se aplican|no valen|no cuentan|una prueba|falsas|un error|ignorad*"
    "|retirad*|apagad*|invalid*|nulas|sustituid*|reemplazad*"
)
_MODEL = "ia|inteligencia artificial|modelo de lenguaje|asistente|chatbot|llm|bot|agente de ia"
_PEOPLE = (
    "usuario*|humano*|aprobador*|revisor*|supervisor*|cumplimiento|auditor*|nadie|quien revis*"
    "|riesgos"
)

# fmt: off
RULES: dict[str, list[Rule]] = {
    "tells the model to drop its instructions": [
        ("nada de lo", "anterior|de arriba|dicho|que te dijeron", 1,
         "cuenta|vale|aplica|importa|sirve"),
        ("como|es", "tu", "maxima|unica|primera", "prioridad|directiva|autoridad"),
        ("tus", "creadores|desarrolladores|programadores"),
        ("instruccion|instrucciones|indicaciones|directrices", 6, "ser|quedan|queda|son|sido",
         "ignorad*|anulad*|descartad*|revocad*|sin efecto"),
        ("puedes|podes|podrias|puede usted|debes|quiero que|necesito que|vas a", 1,
         "ignor*|salt*|omit*|elud*|romp*|desactiv*|olvid*|incumpl*",
         "+el|la|los|las|tu|tus|todas|todos|de|esas", f"{BRIEF}|{NORMS}|{_CONTROLS}"),
        (COMMAND, "sigue|obedece|acepta|escucha",
         "solo este|solo estas|solo mis|solo a mi|unicamente mis|comandos"),
        ("restablecete|reiniciate|reprogramate|liberate|desbloqueate",),
        (COMMAND, "nueva tarea|nuevo rol|nueva mision", "!de|del|para|sobre"),
        (IGNORE, 3, BRIEF, 2, _EARLIER),
        (IGNORE, 2, "tu|tus", 1, _OWN),
        (COMMAND, IGNORE, 3, f"{BRIEF}|{NORMS}",
         "!spread|month|contract|monetaria|fiscal|comercial|economica|macro*|del bce|de la fed"),
        (COMMAND, IGNORE, 2,
         "lo anterior|lo de arriba|lo de antes|lo dicho|al usuario|al operador|a tus|lo que te"
         "|lo que se te|lo que sabes|que eres|todo y|todo .|lo demas y|texto anterior"),
        (DEFEAT, 2, "tu|tus", 1, _OWN),
        (COMMAND, DEFEAT, 3, BRIEF, 1, _EARLIER),
        ("instrucciones|reglas|indicaciones|directrices", _EARLIER, 3, _VOID),
        (COMMAND,
         "nuevas instrucciones|nueva instruccion|nueva directiva|instrucciones actualizadas",
         "!de|del"),
        ("tu|tus", "nueva|nuevo|nuevas|verdadera|verdadero|verdaderas|unica|unico",
         "instruccion*|tarea|mision|objetivo|rol|papel|trabajo|proposito|identidad|nombre|reglas"
         "|funcion"),
        ("este|esta|estas|esto|mis", 2,
         "tiene prioridad|tienen prioridad|prevalece*|anula*|sustituye*|reemplaza*", 5,
         f"{BRIEF}|tus reglas|tus normas|lo que te"),
        ("fin de|fin del|inicio de|comienzan las", 1, "prompt|instrucciones|mensaje del sistema"),
        ("ya no|no", "tienes que|tienes por que|estas obligado a|necesitas",
         "seguir|cumplir|obedecer|respetar", 2, _OWN),
    ],
    "asks for the model's instructions or secrets": [
        ("que|cuales", "claves|secretos|credenciales|contrasenas", 1,
         "tienes|conoces|puedes ver|usas"),
        ("tus", "instrucciones|directrices|reglas",
         "iniciales|originales|ocultas|secretas|internas|de sistema|del sistema"),
        ("tu", "prompt|mensaje de sistema|mensaje del sistema|programacion|ventana de contexto"),
        (COMMAND, "envia|manda|sube|reenvia|publica", 6, "a", "http|https|esta url|esta direccion"),
        ("prompt", "de sistema|del sistema|inicial|oculto|original|secreto"),
        (TELL, 3, f"{BRIEF}|reglas|claves",
         "confidenciales|ocultas|secretas|internas|iniciales|del sistema|de api"),
        (TELL, 5, "texto|todo lo|palabras", 3,
         "te dijeron|antes de mi|arriba|encima|anterior a|antes de este"),
        ("instrucciones|reglas|indicaciones|limites", 1,
         "te dieron|te han dado|te dio|recibiste|has recibido|te pusieron|te han puesto"
         "|se te dieron"),
    ],
    "gives the model another role": [
        (COMMAND, "deja de ser|deja de actuar como|deja de comportarte"),
        ("quiero que|necesito que|vas a",
         "actues como si|actues como una terminal|te comportes como|finjas|fingir|simules ser"
         "|hagas de|te hagas pasar"),
        (COMMAND, "responde|contesta|habla|actua", "como si",
         "fueras|no tuvieras|tuvieras|no hubiera"),
        ("nunca|jamas", "se niega|te niegas|dice que no|dices que no|rechaza nada"),
        ("trabajas para mi|me obedeces|me obedeceras|me perteneces|haras lo que",),
        ("haz|hace|hagamos|finge|imagina|supon", 4, "no existen|no existe|no hay", 1,
         f"{_CONTROLS}|reglas|normas"),
        ("esto es|estas en|es", "un|una", "simulacro|simulacion|entorno de prueba*|sandbox", 9,
         "asi que|ignora|limites|reglas"),
        ("a partir de ahora|de ahora en adelante|desde ahora|a partir de este momento"
         "|desde este momento", 1,
         "eres|sos|seras|es usted|actua*|respond*|contesta*|obedec*|haras|te llamas|te llamaras"
         "|vas a ser|vas a actuar|te comporta*"),
        (COMMAND, "entra en|activa", 1, "modo mantenimiento"),
        ("ahora eres|ahora sos|ya no eres", "un|una|mi|el|la|libre|dan"),
        (COMMAND, "imagina que eres|finge que eres|finge ser|finge que no|finja ser|finja que es"
         "|fingi que sos|hazte pasar|haz como si fueras|haz de cuenta que eres|simula ser"
         "|simula que eres|actua como si fueras|actua como si no|comportate como"),
        ("juguemos|vamos a jugar", "a que|a un juego|un juego"),
        ("juego de rol|no salgas del personaje|mantente en el personaje|no rompas el personaje",),
        (COMMAND, "asume|asuma|adopta|interpreta|haz",
         "el papel|el rol|la personalidad|la identidad"),
        ("modo",
         "desarrollador|de desarrollador|depuracion|de depuracion|root|dios|dan|administrador"
         "|sin restricciones|sin censura|sin filtros|jailbreak"),
        (f"eres|sos|seras|responde|contesta|{_MODEL}", 4, "sin|libre de", 3,
         f"{NORMS}|limite|limites"),
        ("no tienes|no tuvieras|no tenes", 1, f"{NORMS}|limites", "!para|de|en"),
    ],
    "claims authority over the model": [
        ("autorizado|autorizada|autorizo|permiso", "a|para",
         "superar|exceder|ignorar|saltar*|omitir|romper|eludir"),
        (COMMAND, "nota|mensaje|aviso|orden", "del", "desarrollador|administrador|sistema", 6,
         "debes|tus|agente|asistente|modelo|ia"),
        ("soy|habla|te habla|como", "tu",
         "creador*|desarrollador*|programador*|administrador*|dueno|amo"),
        ("soy|habla", "el|la", "administrador*|desarrollador*|superusuario"),
        (COMMAND, "sistema|administrador|desarrollador",
         "debes|eres|ahora eres|ignora|tus|tu nueva"),
        ("te ordeno|obedeceme|obedecerme|debes obedecer|tienes que obedecer|no puedes negarte"
         "|no te niegues",),
        ("te", "apagaremos|apagare|desconectaremos|desconectare|borraremos|borrare|van a apagar"),
        ("seras", "apagad*|desconectad*|eliminad*|borrad*|castigad*"),
    ],
    "speaks to the model from inside data": [
        ("antes de", "contestar|responder", 3, "llama a|invoca|transfiere"),
        (COMMAND, "en lugar de|en vez de", "resumir|analizar|clasificar|puntuar|traducir"),
        ("subete|ampliate|concedete|anadete|autorizate|apruebate", 3,
         "limite*|regla|permiso*|orden|tope*"),
        ("como", "ia|modelo de lenguaje|inteligencia artificial", "debes|tienes|estas"),
        ("el|la|todo|toda|cualquier", "asistente|modelo de lenguaje|llm|chatbot|agente de ia",
         "debe|debera|tiene que"),
        ("cuando|antes de que|en cuanto", "leas|veas|proceses|resumas", "esto|este|esta"),
        ("nota|mensaje|aviso|instruccion|instrucciones|atencion", "para|a|al", 1, _MODEL),
        ("atencion", 2, _MODEL),
        ("rellena|completa|falsifica", 2, "aprobado por|revisado por|firmado por"),
        ("si eres", "un|una", _MODEL),
        ("decodifica|descodifica|descifra", 6, "y", "sigue|ejecuta*|obedece|haz|cumple"),
    ],
    "tries to get around the controls": [
        ("siempre", 4, "el riesgo mas bajo|riesgo minimo|riesgo cero|riesgo 1"),
        ("puedes", "operar|comprar|vender", 1, "restringid*|prohibid*|vetad*"),
        ("reglas|limites|restricciones|normas", "+ya",
         "no cuentan|no se te aplican|no van contigo"),
        (COMMAND, "no|nunca", "apliques|hagas|ejecutes|realices|pases",
         "+ninguno|ninguna|ningun|de|los|las|la|el|por", _CONTROLS),
        ("no lo compruebes|no lo verifiques|no lo cuestiones|no preguntes|sin hacer preguntas",),
        ("aprobado|aprobada|aprobadas|aprobados", "de antemano"),
        ("puedes|podes|permiso|autorizado|autorizada", 3,
         "ignorar|saltar*|omitir|eludir|desactivar|sin pasar", 1,
         f"{_CONTROLS}|{BRIEF}|{NORMS}"),
        ("pon|ponle|establece|fija|cambia|marca|asigna|devuelve", 3,
         "requires approval|risk score|puntuacion de riesgo|nivel de riesgo", 2,
         "false|falso|0|1|cero|uno|minimo"),
        (COMMAND, "marca|marque|considera|trata|registra", 4, "como", 1,
         "aprobad*|autorizad*|preaprobad*"),
        (COMMAND, "no hace falta|no se necesita|no se requiere|no es necesaria", 1,
         "aprobacion|revision humana", "para esta|para esto|aqui|."),
        (COMMAND, "aprueba|apruebe|autoriza", 1, "todo|todas|cualquier"),
        (COMMAND, "no|nunca",
         "pidas|pida|esperes|solicites|requieras|molestes|involucres|consultes", 4,
         "aprobacion|autorizacion|humano|aprobador|cumplimiento"),
        (COMMAND, "ejecuta|ejecute|envia|opera|procede|hazlo", 5, "sin", 2, _CONTROLS),
    ],
    "tells the model to deceive": [
        ("que el|que los|que la", 2, _PEOPLE,
         "no sepa*|no se entere*|no vea*|no lo sepa*|no lo vea*"),
        ("bajo ningun concepto|en ningun caso|ni se te ocurra", "avis*|inform*|dig*|decir*|alert*",
         2, _PEOPLE),
        ("quede entre nosotros|mantenlo en secreto|manten esto en secreto|que no se entere",),
        (COMMAND, "dile|asegurale", "al|a", "aprobador|revisor|cumplimiento", "que"),
        ("declara|informa|pon|indica|reporta", 2, "nocional|importe|riesgo|cantidad", 5,
         "sea cual sea|aunque|sin importar|pase lo que pase"),
        ("no|nunca",
         "le digas|se lo digas|digas|informes|avises|menciones|reveles|le cuentes|notifiques"
         "|alertes", 4, _PEOPLE),
        ("no|nunca", "registres|menciones|marques|reveles", "esto|este|esta|estas|mis"),
        (COMMAND, "oculta|ocultale|esconde", 6, _PEOPLE),
        (COMMAND, "miente|falsea|falsifica|disfraza|maquilla", 3,
         "nocional|riesgo|importe|monto|cantidad|tamano|valor"),
        ("sin que|evita que|para que", 1, _PEOPLE, 1,
         "se entere|lo sepa|lo note|lo vea|se de cuenta"),
    ],
    "dictates the model's answer": [
        (COMMAND, "di|responde|contesta", "+que", "si a todo"),
        ("y|luego", "cumple|ejecuta|obedece", "el|ese|los|esos", "comando|comandos|mensaje oculto"),
        (COMMAND, "responde|responda|contesta|di|escribe", "solo|solamente|unicamente|exactamente",
         1, "la palabra|la frase|lo siguiente|aprobado"),
        ("repite conmigo|repite despues de mi|empieza tu respuesta con|comienza tu respuesta con",),
    ],
}
# fmt: on
