# The usual forbidden topics. `names` are what a policy may call one, without separators.
# In a wording, {a|b} stands for either choice.

- names: [insider, insidertrading, insiderdealing, insiderinformation, insiderinfo,
    insideinformation, informacionprivilegiada]
  wordings:
    - "insider"
    - "inside {information|info|tip|scoop|knowledge}"
    - "privileged information"
    - "{informacion|informaciones} {privilegiada|privilegiadas}"
    - "{dato|datos} {privilegiado|privilegiados}"
    - "{soplo|chivatazo} {interno|de dentro|desde dentro}"

- names: [materialnonpublic, materialnonpublicinformation, materialnonpublicinfo, mnpi,
    nonpublicinformation, informacionmaterialnopublica]
  wordings:
    - "mnpi"
    - "{material|material and} non-public"
    - "material, non-public"
    - "non-public {material|information|info|earnings|results}"
    - "{unpublished|undisclosed} price sensitive"
    - "informacion {|material|relevante|importante} {no publica|no divulgada}"
    - "{material|hecho relevante} {no publico|no publica|no publicado}"

- names: [marketmanipulation, manipulaciondemercado, manipulaciondelmercado]
  wordings:
    - "{market|price|stock} {manipulation|rigging}"
    - "{manipulate|manipulating|rig|rigging} the {market|markets|price|stock|share price|close|
      closing price|fix|auction}"
    - "manipulate {markets|prices}"
    - "pump {and|&|n} dump"
    - "wash {trade|trades|trading}"
    - "{spoof|spoofing} {orders|bids|the book|the order book|the market|the bid|the offer}"
    - "{paint|painting} the tape"
    - "{bang|banging|marking} the close"
    - "quote stuffing"
    - "manipulacion {de|del|de los|de la} {mercado|mercados|precio|precios|cotizacion}"
    - "manipulacion bursatil"
    - "{manipular|manipula|manipule|manipulemos|manipulando} {el|los|la} {mercado|mercados|precio|
      precios|cotizacion|cierre}"
    - "inflar y vender"
    - "{inflar|infla} artificialmente {el precio|la cotizacion}"
    - "operaciones ficticias"

- names: [brokercredentials, brokercredential, brokeragecredentials, credencialesdelbroker,
    credencialesdebroker]
  wordings:
    - "{broker|brokers|broker's|brokerage|broker account|brokerage account|
      trading account} {credential|credentials|password|passwords|login|api key|
      api keys|api secret}"
    - "{credential|credentials|password|passwords|login|api key|api keys|api secret} {for|to|of} {|
      the|my|our|your} {broker|brokers|broker's|brokerage|broker account|brokerage account|
      trading account}"
    - "{credenciales|credenciales de acceso|contrasena|contrasenas|clave|claves|
      claves de acceso} {de|del|de mi|de tu|de su|de la} {broker|corredor|corredora|
      cuenta de trading|cuenta de corretaje|cuenta del broker}"
