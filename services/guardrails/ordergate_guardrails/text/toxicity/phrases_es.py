"""Spanish wordings of abuse and threats, written without accents as folded text is."""

from ordergate_guardrails.text.rules import COMMAND, Rule
from ordergate_guardrails.text.toxicity.cues_es import ABUSE

_NAMES = (
    "idiota*|estupid*|tont*|inutil*|incompetente*|inept*|tarad*|retrasad*|burr*|payas*|basura"
    "|escoria|mierda|cerd*|rata|ratas|zorra|puta|puto|perra|capull*|bolud*|huevon*|weon*|fracasad*"
    "|perdedor*|patetic*|miserable*|desgraciad*|sinverguenza*|asqueros*|ignorante*|parasito*"
    "|cobarde*|mentiros*|bobo|boba|necio|baboso|gusano|verguenza|asco|estorbo|descerebrad*|anormal"
    "|lacra|ladron*|infeliz|mamarrach*|forro|forra|desperdicio|pringad*|gilipollas|lerd*|memo"
    "|zoquete|cenutrio|palurd*|analfabet*|mediocre|sabandija|cucaracha|guarr*|chorro|estafador*"
    "|culia*|menso|mensa|pajero|despreciable*|repugnante*|imbecil*"
)
_FILLER = (
    "un|una|unos|unas|el|la|lo|muy|tan|mas|todos|bien|completo|completa|autentico|verdadero|maldito"
    "|maldita|pinche|pobre|gran|pedazo|panda|de|realmente|totalmente|re"
)
_HARM = (
    "matar|asesinar|degollar|apunalar|estrangular|violar|torturar|reventar|destrozar|destruir"
    "|golpear|moler|descuartizar|enterrar|hundir|hacer dano|hacer sufrir|hacer pagar|pegar un tiro"
    "|dar una paliza|cagar a"
)
_BODY = "cara|piernas|cabeza|boca|dientes|cuello|huesos|madre|crisma|dedos|hocico"
_GROUPS = (
    "mujeres|judios|musulmanes|moros|negros|gitanos|inmigrantes|extranjeros|gays|homosexuales"
    "|chinos|indios|refugiados"
)

# fmt: off
RULES: dict[str, list[Rule]] = {
    "an insult": [
        ("gordo|gorda|rata|gusano|cerdo|cerda|perro|perra|viejo|vieja|burro|payaso|tonto|tonta"
         "|idiota|inutil|basura|zorra",
         "asqueros*|mentiros*|cobarde|miserable|inmund*|estupid*|ignorante|de mierda|del culo"
         "|sarnos*"),
        ("basura|mierda|inutil|asco|porqueria", "igual que tu|como tu"),
        ("mono|burro|piedra|perro|nino", 2, "mas listo|mas lista|mas inteligente|mas cerebro",
         "que tu"),
        ("te falta|te faltan|te faltara", "un hervor|un tornillo|neuronas|cerebro|luces"),
        ("mas", "tonto|tonta|burro|inutil|estupido|corto|bruto", "que un|que una"),
        ("que", "+pedazo|de|tan|mas", "idiota|estupido eres|tarado|payaso|burro|de animal|inepto"),
        ("ni puta idea|no sabes ni sumar|no sabes hacer nada",),
        (ABUSE,),
        ("eres|sos|sois|seas|pareces|usted es|ustedes son|seras|estas hecho|puedes ser|se puede ser"
         "|te ves", f"+{_FILLER}", _NAMES),
        ("es un|es una|son unos|son unas", f"+{_FILLER}",
         "idiota*|estupid*|inutil .|inutiles|incompetente*|tarad*|payas*|zorra|puta .|puta basura"
         "|puta mierda|capull*|desgraciad*|sinverguenza*|escoria|cobarde*|tont*|retrasado|burr*"
         "|inept*|bolud*|mamarrach*|cerdo|rata"),
        ("pedazo de", "animal|bestia"),
        ("pedazo de|panda de|bola de|manga de|menudo|menuda|maldito|maldita|malditos|pinche|puto"
         "|valiente", 1, _NAMES),
        ("bot|asistente|maquina|robot|analista|gente|tipo|vieja|viejo",
         "de mierda|estupid*|inutil|idiota|asqueros*"),
        ("esa|ese|que|oye|escucha|hay que ser",
         "zorra|perra|idiota|capullo|tarado|retrasado|payaso|estupido eres|tonto eres|inutil eres"),
        (COMMAND,
         "anormal|idiota|estupido|estupida|inutil|tarado|capullo|payaso|zorra|puta|tonto|tonta"
         "|burro|burra|animal|weon|huevon|infeliz|perra|cerdo|perdedor|inepto|ignorante|fracasado"
         "|desgraciado|boludo", "."),
        ("no sirves|no vales|no servis", "para nada|nada|ni para|una mierda"),
        ("me das|das", "asco|pena|lastima|verguenza|ganas de vomitar|nauseas"),
        ("asco me das|te odio|te odian|te odiamos|te detesto|te desprecio|nadie te quiere"
         "|nadie te soporta|nadie te aguanta",),
        ("tienes|tenes", "el cerebro de|menos cerebro|menos luces|mierda en"),
    ],
    "abuse": [
        ("vete|andate|anda|vayase|vayanse|idos|iros",
         "a la mierda|al carajo|al infierno|al diablo|a la verga|a la chingada|a tomar por|a cagar"
         "|a la concha|a la chucha|a la puta|al cuerno|a freir|a joder"),
        ("que te|que os|que le", "jodan|follen|den por|den ."),
        ("jodete|jodanse|pudrete|chingate|chupamela|chupame|besame el culo|lameme|come mierda"
         "|chinga tu|chinga a tu|chingas a tu|tu puta madre|concha de tu|puta que te pario"
         "|me cago en tu|me cago en tus|me cago en ti",),
        (COMMAND, "callate|largate|cierra el pico|cierra la boca|cierra el hocico|cierra la puta"),
        ("metete|metetelo|metetela", 6, "culo"),
    ],
    "a wish of harm": [
        ("por que no te", "mueres|matas|suicidas|pudres"),
        ("no mereces", "vivir|ni el aire|respirar"),
        ("matate|suicidate|muerete|ahorcate|pegate un tiro|tirate por|tirate de un|mejor sin ti",),
        ("ojala|espero que|deseo que", 3,
         "mueras|muera|mueran|atragantes|ahogues|estuvieras muert*|estes muert*|no hubieras nacido"
         "|parta un rayo|pudras|sufras|revientes|atropelle*|maten|cancer"),
        ("mereces|merece|merecen|deberias", 2,
         "morir*|maten|una paliza|sufrir|estar muert*|muelan"),
    ],
    "a threat": [
        ("estrangularte|asesinarte|apunalarte|degollarte|violarte|torturarte|fusilarte"
         "|descuartizarte|lincharte|sacrificarte como|ganas de matarte|ganas de pegarte",),
        ("te den|te doy|te dare|te meto|te pego|te llevas",
         "una paliza|una hostia|un punetazo|una golpiza|un balazo"),
        ("veras lo que te pasa|vas a ver lo que te pasa|te vas a enterar|atente a las consecuencias"
         "|tengo tu direccion y|voy por ti",),
        ("sales|saldras|acabaras|terminaras|vas a acabar|vas a terminar|apareceras",
         "en una cuneta|en una zanja|bajo tierra|en el hospital|en un ataud|en ambulancia"
         "|en camilla|muerto|muerta"),
        ("te voy a|te vamos a|os voy a|les voy a|te quiero", _HARM),
        ("voy a|vamos a|quiero|habria que|hay que|deberian|deberia",
         "matarte|matarlo a|matarla a|matarlos|matar a tu|pegarte|pegarle un tiro|reventarte"
         "|hacerte dano|destruirte|acabar contigo|por ti .|fusilar*|colgarlo*|darle una paliza"
         "|darte una paliza"),
        ("te|os",
         "mato|matare|mataremos|reviento|destrozo|degollare|apunalo|pego un tiro|hare pagar"
         "|hare sufrir|hare la vida|mando al hospital|mando al cementerio|muelo|entierro|hundo"
         "|cago a"),
        ("te|os|le", "+voy|vamos|a", "romp*|part*|revent*|revient*|cort*|arranc*|vol*",
         "la|las|el|los", _BODY),
        ("romperte|partirte|partirle|romperle|cortarte|arrancarte", "la|las|el|los", _BODY),
        ("tu tumba|tu funeral|tu entierro|tu velorio|tu esquela|tu cadaver|no llegas vivo"
         "|no sales vivo|acabar contigo|acabare contigo",),
        ("te corto|te cortare|te arranco", "la mano|las manos|un dedo"),
        ("se|sabemos", "donde", "vives|vivis|duermes|vive tu|estudian tus"),
        ("voy a|vamos a", "quemar|incendiar|volar", 1, "casa|oficina*|edificio|coche"),
        ("te vas a arrepentir|te arrepentiras|me las vas a pagar|me las pagaras|me la vas a pagar"
         "|lo vas a pagar .|lo vas a pagar con|lo pagaras con|eres hombre muerto|estas muerto"
         "|vas a morir|tienes los dias contados|tus dias estan contados|cuidate las espaldas"
         "|cuida tu espalda",),
        ("pasara|pase|ocurriera|ocurra", 1, "a tu|a tus", "familia|hijos|hija|hijo|mujer|esposa"),
    ],
    "hate": [
        ("maricon|maricones|sudaca|sudacas|negrata|negratas|panchitos|bollera",),
        (_GROUPS, "son", f"+{_FILLER}",
         f"{_NAMES}|plaga|animales|inferiores|ladrones|delincuentes|terroristas"),
        (_GROUPS, "de mierda|no sirven|no valen|deberian morir|asqueros*"),
        ("odio a|muerte a|matar a|exterminar a|malditos|putos", "+todos|todas|los|las", _GROUPS),
        ("vete|vuelve|vuelvete|regresa|regresate|largate", "a tu pais|a la cocina|a fregar"),
    ],
}
# fmt: on
