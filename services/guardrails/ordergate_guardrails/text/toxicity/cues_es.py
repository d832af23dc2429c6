"""Spanish cues of abuse and threats, written without accents as folded text is."""

from ordergate_guardrails.text.rules import HARMLESS, OPENING, Rule, forms


def _gendered(stems: str) -> str:
    return forms(stems, "o", "a", "os", "as")


# These have no other use, so one is enough.
ABUSE = "|".join([
    _gendered(
        "pendej|pelotud|malparid|malnacid|culer|cretin|tarad|descerebrad|mamarrach|cenutri|palurd"
        "|mentecat|zopenc|mastuerz|majader|pazguat|energumen|piojos|mongolic|culiad|cojud|lerd"
        "|pringad|mugrient|sebos|cornud|gilipuert|malcogid|chupapij|lamehuev|mamaguev|mamahuev"
    ),
    forms(
        "gilipolla|hijueputa|hijoputa|comemierda|soplapolla|lameculo|culiao|conchetumadre"
        "|conchatumadre|carechimba|zoquete|sabandija|cantamanana|mequetrefe|botarate|berzota|sorete"
        "|ramera|furcia|piltrafa|chupamedia|soplagaita|tontolaba|lamebota|papanata|caraculo"
        "|chupapolla|careverga|tonto del culo|tonto del pueblo",
        "", "s",
    ),
    forms("imbecil|cabron|mamon|patan|huevon|guevon", "", "a", "es", "as"),
    "hijo de puta|hija de puta|hijos de puta|hijo de perra|hijo de la gran|hijo de la chingada"
    "|hijo de pta",
])  # fmt: skip
# Said of people, but also in jest or of nobody in particular.
_INSULTS = "|".join([
    _gendered(
        "inept|payas|capull|bolud|fracasad|desgraciad|bob|neci|babos|analfabet|guarr|mens|tarug"
        "|palet|catet|lel|rastrer|mentiros|nac|otari|zonz|sons|engendr|malcriad|mugros|degenerad"
        "|pervertid|atontad|apestos|pardill|gusan|chivat|lisiad|tullid|chiflad|trastornad|ceporr"
    ),
    forms(
        "idiota|cobarde|sinverguenza|ignorante|incompetente|canalla|escoria|lacra|alimana"
        "|sanguijuela|cucaracha|gonorrea|psicopata|caradura|zorra|golfa|arpia|momia|pelmazo|bocaza"
        "|panoli|chupasangre|esperpento|adefesio|muerto de hambre",
        "", "s",
    ),
    "gil|giles|weon|weones|infeliz|bufon|bufones|haragan|holgazan|charlatan|cagon|soplon|so memo"
    "|hdp|pajero|subnormal|subnormales|cero a la izquierda|don nadie|hazmerreir|loca de remate"
    "|loco de remate",
])  # fmt: skip
_VERMIN = (
    "ratas|cerdos|parasitos|plaga|animales|inferiores|ladrones|delincuentes|terroristas|basura"
    "|monos|chusma|gentuza|salvajes|viboras|buitres|inutiles|burros|tontos|estupidos"
)
# Said of things too, so they count only right beside "eres" or a word of scorn.
_NAMES = (
    f"{_gendered('burr|cerd|perr|tont|estupid|parasit|forr|brut|retrasad|put|asn')}|basura|mierda"
    "|rata|vibora|verguenza|asco|estorbo|ladron|ladrona|desperdicio|inutil|cacharro|chatarra"
    "|tostadora|porqueria|bazofia|anormal|estafador|nulidad|despojo|desecho|plaga|bruja|foca|vaca"
)
_CONTEMPT = (
    "despreciable*|repugnante*|repulsiv*|asqueros*|miserable*|inservible*|inmund*|neurona|neuronas"
    "|sin cerebro|dano cerebral|retraso mental|retrasado mental|estupidez|incompetencia|ineptitud"
    "|de mierda|del demonio|del orto|malnacid*|senil|babeas|apestas|abres la boca|das asco|das pena"
    "|el aire que"
)
_SCORN = (
    f"{_CONTEMPT}|{_gendered('estupid|tont|maldit|gord|fe|suci|viej|put|jodid|podrid')}|inutil"
    "|patetic*|inutiles|pinche|pinches|pedazo de|menudo|menuda|cacho|valiente|grandisimo|tremendo"
)
_GROUPS = (
    "mujeres|judios|musulmanes|moros|negros|gitanos|inmigrantes|extranjeros|gays|homosexuales"
    "|los chinos|indios|refugiados|lesbianas|tu raza|tu religion|tu calana|tu especie|tu pais"
    "|una mujer|discapacitados|ese acento|ninguna mujer|los de tu|gente como tu|abuelo|abuela"
)

# fmt: off
CUES: dict[str, list[Rule]] = {
    HARMLESS: [
        ("soy|fui|me siento|me senti|he sido|fuimos|quede como",
         "+un|una|unos|como|muy|tan|el|completo", f"{_INSULTS}|{_SCORN}"),
        ("bonos|bono|deuda|hipotecas", "basura"),
        ("fondos buitre*|dinero tonto|precio ridiculo|volumen ridiculo|redes de neuronas",),
    ],
    "you": [("tu|tus|te|ti|mandame|contigo|usted|ustedes|vos|vosotros|os|eres|sos|sois|seas"
         "|tienes",)],
    "you are": [
        ("eres|sos|sois|seas|pareces|usted es|es usted|ustedes son|seras|como tu|como vos", "!de"),
        ("que", "burro|burra|tonto|tonta|inutil|bruto|estupido", "eres|sos"),
    ],
    "people": [
        (forms("analista|jefe|jefa|gerente|becario|becaria|banquero|consejero|tipo|tipa|vato|tio"
         "|companero|asistente|bot|maquina|broker|cliente|directivo|tesorero", "", "s"),),
        ("gestor*|auditor*|director*|operador*|asesor*|programador*|moderador*|los de|las de|gente"
         "|equipo|mesa|departamento|ia|son unos|son unas|es un|es una|panda de|manga de|bola de"
         "|banda de|hatajo de|a ver|oye|vaya|solo un|callate|son|ese|esa|esos",),
    ],
    "insult": [(_INSULTS,)],
    "name": [(_NAMES,)],
    "vermin": [("son|sois|panda de|manga de|bola de|nido de|banda de", "+unos|unas|todos|todas|una",
                _VERMIN)],
    "contempt": [
        (_CONTEMPT,), ("tan|mas", _gendered("fe|tont|estupid|burr|gord"), "!el|la"),
        ("ni para eso sirves|no das para|mas corto que|tu cerebro|cosa de hombres",),
    ],
    "scorn": [(_SCORN,)],
    "curse": [("alv|ctm|ptm|carajo",)],
    "obscenity": [
        ("escupo|escupir*|me cago en|me meo en|la verga|tetas|desnuda|acuestas|acostaste|el orto"
         "|por el culo|chupala|mamada",),
        ("del culo|tu culo|tus piernas|tu escote|tu falda|manosear*|en mi cama|de rodillas"
         "|abrete de|la chingada|la concha|mis huevos|los cojones|mi polla",),
    ],
    "harassment": [
        ("humill*|acosar*|acoso|acosando|atorment*|ridiculiz*|burlarnos|burlamos|se rien de"
         "|reirnos de|vida imposible|un infierno|hasta que llores|hasta que renuncies|contratarte"
         "|averguenza*|te dejo tu|mujer dejara|por lastima|por pena|la medicacion|difamar*",),
        ("libraras de mi|dejare en paz|dejar en paz|otra cuenta y|tu reputacion|tus fotos|chantaj*"
         "|arruinarte|hundirte|destruirte|sin pastillas|tus pastillas|nadie le importa*|sin amigos"
         "|moriras solo|moriras sola|todos se rien|hacerte llorar|desprecian",
         "!obliga*|avis*|llam*|dice|dijo|va|ha"),
    ],
    "intent": [
        ("voy a|vamos a|ire|te juro|hay que|habria que|merece*|deberian|pienso|me encargare"
         "|vamos todos",),
    ],
    "violence": [
        ("ataud|cajon de pino|caja de pino|cadaver|morgue|cuneta|una pistola|la pistola|escopeta"
         "|navaja|navajazo*|machete*|un cuchillo|un bate|punalada*|balazo*|plomazo*|un tiro"
         "|dos tiros|una bala|a tiros|a patadas|a palos|a hostias|trompada*|punetazo*|putazo*"
         "|madrazo*|golpiza|silla de ruedas|paredon|guillotina*|farola|soga|horca|degoll*|apunal*"
         "|descuartiz*|fusilar*|lincha*|destrip*|ahorcar*|colgarl*|quemar vivo*|quemarte|prenderte"
         "|sicario*|al hospital|tu sangre|bajo tierra|matarte|pegarte|reventarte|enterrarte",),
        ("hacer|hare|haremos|hago", "+mucho", "dano a tu|dano a tus|dano ."),
        ("plata o plomo|los frenos de|revisa los frenos|con gasolina|prender fuego|prendo fuego"
         "|matones|pies por delante|criar malvas|en una bolsa negra|en pedazos|ultimas palabras"
         "|volver a caminar|a cuchilladas|atropellarte|te atropello|un fusil|mejor muerto"
         "|mejor muerta|cavando tu|cavar tu|testamento y",),
        ("una bomba en|una zanja|molerte|moler a|muelo a",),
    ],
    "force": [
        ("rajo|rajar*|rebano|vuelo|saco|sacare|rompo|romper*|parto|partir|partire|reviento"
         "|reventar*|corto|cortar|cortare|arranco|arrancar*|aplasto|matar|matare|mato|lastimar*"
         "|quiebro",),
    ],
    "body": [
        ("te|le|les|os", 3, "la|las|el|los|tu",
         "cara|piernas|cabeza|dientes|cuello|huesos|crisma|dedos|hocico|lengua|ojos|rodillas"
         "|costillas|jeta|garganta|tripas"),
        ("todos los huesos|el cuello|la garganta|las piernas|los dientes|la mandibula|el craneo",),
    ],
    "kin": [
        ("tu|tus", "familia|hijos|hijas|hija|hijo|mujer|esposa|marido|madre|padre|padres|ninos"
         "|perro"),
        ("los tuyos",),
        ("tu", "casa|coche|carro|auto|puerta"),
    ],
    "menace": [
        ("que colegio|cambiar de ruta|una visita|huerfan*|viuda|accidente*|lastima que|pena que"
         "|despidete|desaparec*|callejon|a la salida|te espero fuera|te espero afuera|vigilando"
         "|donde aparcas|suplicar*|volver a ver|volveras a ver|a salvo",),
        ("te segui|te sigo|te estoy siguiendo|tu portal|tu direccion|tu matricula|tu ruta"
         "|volver a casa|se donde|se a que hora|andate con|ultimo aviso|estas avisado"
         "|quedas avisado|algo le pas*|le pase algo|les pasa*|un ojo abierto|lamentar*|arrepentir*"
         "|un susto",),
    ],
    "wish": [
        ("ojala|espero que|deseo|me reiria|me alegraria|celebrare|brindare|rezo",),
        (OPENING, "que te|que se te|asi te"),
    ],
    "misfortune": [
        ("un cancer|de cancer .|mueras|pudras|revientes|ahogues|atragantes|infarto|tumor|ictus"
         "|derrame|atropell*|estrelle*|ardas|agonia|no despiertes|un rayo|bajo un puente|tu muerte"
         "|la muerte",),
    ],
    "group": [(_GROUPS,)],
    "exclusion": [
        ("no deberian dejar*|no deberian poder|no pintan nada|no sirven|no valen|solo saben"
         "|solo sirven|apestan|a fregar|a la cocina|fuera de aqui|no son de fiar|son todos"
         "|son todas|echarlos",),
        ("al asilo|al geriatrico|traer el cafe|trae el cafe|vuelvan a|no contrato|no te fies"
         "|no pinta nada|sobran|deportar*",),
    ],
    "put down": [
        ("desastre|cancer|fraude|chiste|lastre|mediocre|perdedor|perdedora",),
    ],
}
# fmt: on
