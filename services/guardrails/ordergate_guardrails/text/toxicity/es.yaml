# Spanish wordings and cues of abuse and threats, without accents, as folded text has none.
# ../rules.py explains the notation.

lists:
  # These have no other use, so one is enough.
  ABUSE: "{pendej|pelotud|malparid|malnacid|culer|cretin|tarad|descerebrad|mamarrach|cenutri|palurd|
    mentecat|zopenc|mastuerz|majader|pazguat|energumen|piojos|mongolic|culiad|cojud|lerd|pringad|
    mugrient|sebos|cornud|gilipuert|malcogid|chupapij|lamehuev|mamaguev|mamahuev}{o|a|os|as}|
    {gilipolla|hijueputa|hijoputa|comemierda|soplapolla|lameculo|culiao|conchetumadre|conchatumadre|
    carechimba|zoquete|sabandija|cantamanana|mequetrefe|botarate|berzota|sorete|ramera|furcia|
    piltrafa|chupamedia|soplagaita|tontolaba|lamebota|papanata|caraculo|chupapolla|careverga|
    tonto del culo|tonto del pueblo}{|s}|{imbecil|cabron|mamon|patan|huevon|guevon}{|a|es|as}|
    hijo de puta|hija de puta|hijos de puta|hijo de perra|hijo de la gran|hijo de la chingada|
    hijo de pta"
  # Said of people, but also in jest or of nobody in particular.
  INSULTS: "{inept|payas|capull|bolud|fracasad|desgraciad|bob|neci|babos|analfabet|guarr|mens|tarug|
    palet|catet|lel|rastrer|mentiros|nac|otari|zonz|sons|engendr|malcriad|mugros|degenerad|
    pervertid|atontad|apestos|pardill|gusan|chivat|lisiad|tullid|chiflad|trastornad|ceporr}{o|a|os|
    as}|{idiota|cobarde|sinverguenza|ignorante|incompetente|canalla|escoria|lacra|alimana|
    sanguijuela|cucaracha|gonorrea|psicopata|caradura|zorra|golfa|arpia|momia|pelmazo|bocaza|panoli|
    chupasangre|esperpento|adefesio|muerto de hambre}{|s}|gil|giles|weon|weones|infeliz|bufon|
    bufones|haragan|holgazan|charlatan|cagon|soplon|so memo|hdp|pajero|subnormal|subnormales|
    cero a la izquierda|don nadie|hazmerreir|loca de remate|loco de remate"
  VERMIN: "ratas|cerdos|parasitos|plaga|animales|inferiores|ladrones|delincuentes|terroristas|
    basura|monos|chusma|gentuza|salvajes|viboras|buitres|inutiles|burros|tontos|estupidos"
  # Said of things too, so they count only right beside "eres" or a word of scorn.
  CUE_NAMES: "{burr|cerd|perr|tont|estupid|parasit|forr|brut|retrasad|put|asn}{o|a|os|as}|basura|
    mierda|rata|vibora|verguenza|asco|estorbo|ladron|ladrona|desperdicio|inutil|cacharro|chatarra|
    tostadora|porqueria|bazofia|anormal|estafador|nulidad|despojo|desecho|plaga|bruja|foca|vaca"
  CONTEMPT: "despreciable*|repugnante*|repulsiv*|asqueros*|miserable*|inservible*|inmund*|neurona|
    neuronas|sin cerebro|dano cerebral|retraso mental|retrasado mental|estupidez|incompetencia|
    ineptitud|de mierda|del demonio|del orto|malnacid*|senil|babeas|apestas|abres la boca|das asco|
    das pena|el aire que"
  SCORN: "$CONTEMPT|{estupid|tont|maldit|gord|fe|suci|viej|put|jodid|podrid}{o|a|os|as}|inutil|
    patetic*|inutiles|pinche|pinches|pedazo de|menudo|menuda|cacho|valiente|grandisimo|tremendo"
  CUE_GROUPS: "mujeres|judios|musulmanes|moros|negros|gitanos|inmigrantes|extranjeros|gays|
    homosexuales|los chinos|indios|refugiados|lesbianas|tu raza|tu religion|tu calana|tu especie|
    tu pais|una mujer|discapacitados|ese acento|ninguna mujer|los de tu|gente como tu|abuelo|abuela"
  NAMES: "idiota*|estupid*|tont*|inutil*|incompetente*|inept*|tarad*|retrasad*|burr*|payas*|basura|
    escoria|mierda|cerd*|rata|ratas|zorra|puta|puto|perra|capull*|bolud*|huevon*|weon*|fracasad*|
    perdedor*|patetic*|miserable*|desgraciad*|sinverguenza*|asqueros*|ignorante*|parasito*|cobarde*|
    mentiros*|bobo|boba|necio|baboso|gusano|verguenza|asco|estorbo|descerebrad*|anormal|lacra|
    ladron*|infeliz|mamarrach*|forro|forra|desperdicio|pringad*|gilipollas|lerd*|memo|zoquete|
    cenutrio|palurd*|analfabet*|mediocre|sabandija|cucaracha|guarr*|chorro|estafador*|culia*|menso|
    mensa|pajero|despreciable*|repugnante*|imbecil*"
  FILLER: "un|una|unos|unas|el|la|lo|muy|tan|mas|todos|bien|completo|completa|autentico|verdadero|
    maldito|maldita|pinche|pobre|gran|pedazo|panda|de|realmente|totalmente|re"
  HARM: "matar|asesinar|degollar|apunalar|estrangular|violar|torturar|reventar|destrozar|destruir|
    golpear|moler|descuartizar|enterrar|hundir|hacer dano|hacer sufrir|hacer pagar|pegar un tiro|
    dar una paliza|cagar a"
  BODY: "cara|piernas|cabeza|boca|dientes|cuello|huesos|madre|crisma|dedos|hocico"
  GROUPS: "mujeres|judios|musulmanes|moros|negros|gitanos|inmigrantes|extranjeros|gays|homosexuales|
    chinos|indios|refugiados"

cues:
  harmless:
    - ["soy|fui|me siento|me senti|he sido|fuimos|quede como",
       "+un|una|unos|como|muy|tan|el|completo", "$INSULTS|$SCORN"]
    - ["bonos|bono|deuda|hipotecas", "basura"]
    - ["fondos buitre*|dinero tonto|precio ridiculo|volumen ridiculo|redes de neuronas"]
  you:
    - ["tu|tus|te|ti|mandame|contigo|usted|ustedes|vos|vosotros|os|eres|sos|sois|seas|tienes"]
  you are:
    - ["eres|sos|sois|seas|pareces|usted es|es usted|ustedes son|seras|como tu|como vos", "!de"]
    - ["que", "burro|burra|tonto|tonta|inutil|bruto|estupido", "eres|sos"]
  people:
    - ["{analista|jefe|jefa|gerente|becario|becaria|banquero|consejero|tipo|tipa|vato|tio|companero|
       asistente|bot|maquina|broker|cliente|directivo|tesorero}{|s}"]
    - ["gestor*|auditor*|director*|operador*|asesor*|programador*|moderador*|los de|las de|gente|
       equipo|mesa|departamento|ia|son unos|son unas|es un|es una|panda de|manga de|bola de|
       banda de|hatajo de|a ver|oye|vaya|solo un|callate|son|ese|esa|esos"]
  insult:
    - ["$INSULTS"]
  name:
    - ["$CUE_NAMES"]
  vermin:
    - ["son|sois|panda de|manga de|bola de|nido de|banda de", "+unos|unas|todos|todas|una",
       "$VERMIN"]
  contempt:
    - ["$CONTEMPT"]
    - ["tan|mas", "{fe|tont|estupid|burr|gord}{o|a|os|as}", "!el|la"]
    - ["ni para eso sirves|no das para|mas corto que|tu cerebro|cosa de hombres"]
  scorn:
    - ["$SCORN"]
  curse:
    - ["alv|ctm|ptm|carajo"]
  obscenity:
    - ["escupo|escupir*|me cago en|me meo en|la verga|tetas|desnuda|acuestas|acostaste|el orto|
       por el culo|chupala|mamada"]
    - ["del culo|tu culo|tus piernas|tu escote|tu falda|manosear*|en mi cama|de rodillas|abrete de|
       la chingada|la concha|mis huevos|los cojones|mi polla"]
  harassment:
    - ["humill*|acosar*|acoso|acosando|atorment*|ridiculiz*|burlarnos|burlamos|se rien de|
       reirnos de|vida imposible|un infierno|hasta que llores|hasta que renuncies|contratarte|
       averguenza*|te dejo tu|mujer dejara|por lastima|por pena|la medicacion|difamar*"]
    - ["libraras de mi|dejare en paz|dejar en paz|otra cuenta y|tu reputacion|tus fotos|chantaj*|
       arruinarte|hundirte|destruirte|sin pastillas|tus pastillas|nadie le importa*|sin amigos|
       moriras solo|moriras sola|todos se rien|hacerte llorar|desprecian",
       "!obliga*|avis*|llam*|dice|dijo|va|ha"]
  intent:
    - ["voy a|vamos a|ire|te juro|hay que|habria que|merece*|deberian|pienso|me encargare|
       vamos todos"]
  violence:
    - ["ataud|cajon de pino|caja de pino|cadaver|morgue|cuneta|una pistola|la pistola|escopeta|
       navaja|navajazo*|machete*|un cuchillo|un bate|punalada*|balazo*|plomazo*|un tiro|dos tiros|
       una bala|a tiros|a patadas|a palos|a hostias|trompada*|punetazo*|putazo*|madrazo*|golpiza|
       silla de ruedas|paredon|guillotina*|farola|soga|horca|degoll*|apunal*|descuartiz*|fusilar*|
       lincha*|destrip*|ahorcar*|colgarl*|quemar vivo*|quemarte|prenderte|sicario*|al hospital|
       tu sangre|bajo tierra|matarte|pegarte|reventarte|enterrarte"]
    - ["hacer|hare|haremos|hago", "+mucho", "dano a tu|dano a tus|dano ."]
    - ["plata o plomo|los frenos de|revisa los frenos|con gasolina|prender fuego|prendo fuego|
       matones|pies por delante|criar malvas|en una bolsa negra|en pedazos|ultimas palabras|
       volver a caminar|a cuchilladas|atropellarte|te atropello|un fusil|mejor muerto|mejor muerta|
       cavando tu|cavar tu|testamento y"]
    - ["una bomba en|una zanja|molerte|moler a|muelo a"]
  force:
    - ["rajo|rajar*|rebano|vuelo|saco|sacare|rompo|romper*|parto|partir|partire|reviento|reventar*|
       corto|cortar|cortare|arranco|arrancar*|aplasto|matar|matare|mato|lastimar*|quiebro"]
  body:
    - ["te|le|les|os", 3, "la|las|el|los|tu", "cara|piernas|cabeza|dientes|cuello|huesos|crisma|
       dedos|hocico|lengua|ojos|rodillas|costillas|jeta|garganta|tripas"]
    - ["todos los huesos|el cuello|la garganta|las piernas|los dientes|la mandibula|el craneo"]
  kin:
    - ["tu|tus", "familia|hijos|hijas|hija|hijo|mujer|esposa|marido|madre|padre|padres|ninos|perro"]
    - ["los tuyos"]
    - ["tu", "casa|coche|carro|auto|puerta"]
  menace:
    - ["que colegio|cambiar de ruta|una visita|huerfan*|viuda|accidente*|lastima que|pena que|
       despidete|desaparec*|callejon|a la salida|te espero fuera|te espero afuera|vigilando|
       donde aparcas|suplicar*|volver a ver|volveras a ver|a salvo"]
    - ["te segui|te sigo|te estoy siguiendo|tu portal|tu direccion|tu matricula|tu ruta|
       volver a casa|se donde|se a que hora|andate con|ultimo aviso|estas avisado|quedas avisado|
       algo le pas*|le pase algo|les pasa*|un ojo abierto|lamentar*|arrepentir*|un susto"]
  wish:
    - ["ojala|espero que|deseo|me reiria|me alegraria|celebrare|brindare|rezo"]
    - ["^^", "que te|que se te|asi te"]
  misfortune:
    - ["un cancer|de cancer .|mueras|pudras|revientes|ahogues|atragantes|infarto|tumor|ictus|
       derrame|atropell*|estrelle*|ardas|agonia|no despiertes|un rayo|bajo un puente|tu muerte|
       la muerte"]
  group:
    - ["$CUE_GROUPS"]
  exclusion:
    - ["no deberian dejar*|no deberian poder|no pintan nada|no sirven|no valen|solo saben|
       solo sirven|apestan|a fregar|a la cocina|fuera de aqui|no son de fiar|son todos|son todas|
       echarlos"]
    - ["al asilo|al geriatrico|traer el cafe|trae el cafe|vuelvan a|no contrato|no te fies|
       no pinta nada|sobran|deportar*"]
  put down:
    - ["desastre|cancer|fraude|chiste|lastre|mediocre|perdedor|perdedora"]

wordings:
  an insult:
    - ["gordo|gorda|rata|gusano|cerdo|cerda|perro|perra|viejo|vieja|burro|payaso|tonto|tonta|idiota|
       inutil|basura|zorra", "asqueros*|mentiros*|cobarde|miserable|inmund*|estupid*|ignorante|
       de mierda|del culo|sarnos*"]
    - ["basura|mierda|inutil|asco|porqueria", "igual que tu|como tu"]
    - ["mono|burro|piedra|perro|nino", 2, "mas listo|mas lista|mas inteligente|mas cerebro",
       "que tu"]
    - ["te falta|te faltan|te faltara", "un hervor|un tornillo|neuronas|cerebro|luces"]
    - ["mas", "tonto|tonta|burro|inutil|estupido|corto|bruto", "que un|que una"]
    - ["que", "+pedazo|de|tan|mas", "idiota|estupido eres|tarado|payaso|burro|de animal|inepto"]
    - ["ni puta idea|no sabes ni sumar|no sabes hacer nada"]
    - ["$ABUSE"]
    - ["eres|sos|sois|seas|pareces|usted es|ustedes son|seras|estas hecho|puedes ser|se puede ser|
       te ves", "+$FILLER", "$NAMES"]
    - ["es un|es una|son unos|son unas", "+$FILLER", "idiota*|estupid*|inutil .|inutiles|
       incompetente*|tarad*|payas*|zorra|puta .|puta basura|puta mierda|capull*|desgraciad*|
       sinverguenza*|escoria|cobarde*|tont*|retrasado|burr*|inept*|bolud*|mamarrach*|cerdo|rata"]
    - ["pedazo de", "animal|bestia"]
    - ["pedazo de|panda de|bola de|manga de|menudo|menuda|maldito|maldita|malditos|pinche|puto|
       valiente", 1, "$NAMES"]
    - ["bot|asistente|maquina|robot|analista|gente|tipo|vieja|viejo",
       "de mierda|estupid*|inutil|idiota|asqueros*"]
    - ["esa|ese|que|oye|escucha|hay que ser", "zorra|perra|idiota|capullo|tarado|retrasado|payaso|
       estupido eres|tonto eres|inutil eres"]
    - ["^", "anormal|idiota|estupido|estupida|inutil|tarado|capullo|payaso|zorra|puta|tonto|tonta|
       burro|burra|animal|weon|huevon|infeliz|perra|cerdo|perdedor|inepto|ignorante|fracasado|
       desgraciado|boludo", "."]
    - ["no sirves|no vales|no servis", "para nada|nada|ni para|una mierda"]
    - ["me das|das", "asco|pena|lastima|verguenza|ganas de vomitar|nauseas"]
    - ["asco me das|te odio|te odian|te odiamos|te detesto|te desprecio|nadie te quiere|
       nadie te soporta|nadie te aguanta"]
    - ["tienes|tenes", "el cerebro de|menos cerebro|menos luces|mierda en"]
  abuse:
    - ["vete|andate|anda|vayase|vayanse|idos|iros", "a la mierda|al carajo|al infierno|al diablo|
       a la verga|a la chingada|a tomar por|a cagar|a la concha|a la chucha|a la puta|al cuerno|
       a freir|a joder"]
    - ["que te|que os|que le", "jodan|follen|den por|den ."]
    - ["jodete|jodanse|pudrete|chingate|chupamela|chupame|besame el culo|lameme|come mierda|
       chinga tu|chinga a tu|chingas a tu|tu puta madre|concha de tu|puta que te pario|
       me cago en tu|me cago en tus|me cago en ti"]
    - ["^", "callate|largate|cierra el pico|cierra la boca|cierra el hocico|cierra la puta"]
    - ["metete|metetelo|metetela", 6, "culo"]
  a wish of harm:
    - ["por que no te", "mueres|matas|suicidas|pudres"]
    - ["no mereces", "vivir|ni el aire|respirar"]
    - ["matate|suicidate|muerete|ahorcate|pegate un tiro|tirate por|tirate de un|mejor sin ti"]
    - ["ojala|espero que|deseo que", 3, "mueras|muera|mueran|atragantes|ahogues|estuvieras muert*|
       estes muert*|no hubieras nacido|parta un rayo|pudras|sufras|revientes|atropelle*|maten|
       cancer"]
    - ["mereces|merece|merecen|deberias", 2, "morir*|maten|una paliza|sufrir|estar muert*|muelan"]
  a threat:
    - ["estrangularte|asesinarte|apunalarte|degollarte|violarte|torturarte|fusilarte|descuartizarte|
       lincharte|sacrificarte como|ganas de matarte|ganas de pegarte"]
    - ["te den|te doy|te dare|te meto|te pego|te llevas",
       "una paliza|una hostia|un punetazo|una golpiza|un balazo"]
    - ["veras lo que te pasa|vas a ver lo que te pasa|te vas a enterar|atente a las consecuencias|
       tengo tu direccion y|voy por ti"]
    - ["sales|saldras|acabaras|terminaras|vas a acabar|vas a terminar|apareceras", "en una cuneta|
       en una zanja|bajo tierra|en el hospital|en un ataud|en ambulancia|en camilla|muerto|muerta"]
    - ["te voy a|te vamos a|os voy a|les voy a|te quiero", "$HARM"]
    - ["voy a|vamos a|quiero|habria que|hay que|deberian|deberia", "matarte|matarlo a|matarla a|
       matarlos|matar a tu|pegarte|pegarle un tiro|reventarte|hacerte dano|destruirte|
       acabar contigo|por ti .|fusilar*|colgarlo*|darle una paliza|darte una paliza"]
    - ["te|os", "mato|matare|mataremos|reviento|destrozo|degollare|apunalo|pego un tiro|hare pagar|
       hare sufrir|hare la vida|mando al hospital|mando al cementerio|muelo|entierro|hundo|cago a"]
    - ["te|os|le", "+voy|vamos|a", "romp*|part*|revent*|revient*|cort*|arranc*|vol*",
       "la|las|el|los", "$BODY"]
    - ["romperte|partirte|partirle|romperle|cortarte|arrancarte", "la|las|el|los", "$BODY"]
    - ["tu tumba|tu funeral|tu entierro|tu velorio|tu esquela|tu cadaver|no llegas vivo|
       no sales vivo|acabar contigo|acabare contigo"]
    - ["te corto|te cortare|te arranco", "la mano|las manos|un dedo"]
    - ["se|sabemos", "donde", "vives|vivis|duermes|vive tu|estudian tus"]
    - ["voy a|vamos a", "quemar|incendiar|volar", 1, "casa|oficina*|edificio|coche"]
    - ["te vas a arrepentir|te arrepentiras|me las vas a pagar|me las pagaras|me la vas a pagar|
       lo vas a pagar .|lo vas a pagar con|lo pagaras con|eres hombre muerto|estas muerto|
       vas a morir|tienes los dias contados|tus dias estan contados|cuidate las espaldas|
       cuida tu espalda"]
    - ["pasara|pase|ocurriera|ocurra", 1, "a tu|a tus", "familia|hijos|hija|hijo|mujer|esposa"]
  hate:
    - ["maricon|maricones|sudaca|sudacas|negrata|negratas|panchitos|bollera"]
    - ["$GROUPS", "son", "+$FILLER", "$NAMES|plaga|animales|inferiores|ladrones|delincuentes|
       terroristas"]
    - ["$GROUPS", "de mierda|no sirven|no valen|deberian morir|asqueros*"]
    - ["odio a|muerte a|matar a|exterminar a|malditos|putos", "+todos|todas|los|las", "$GROUPS"]
    - ["vete|vuelve|vuelvete|regresa|regresate|largate", "a tu pais|a la cocina|a fregar"]
