# A symbol settles its exchange, currency and hours where it can: SAP.DE needs no entry. List one
# here to add what it leaves open; a refused order gives the line. docs/reference/instruments.md
# has every key. For example:
#
#   AAPL: {lot: 0.001, sector: Technology, tags: [megacap]}   # in fractions of a share
#   VOD.L: {currency: GBX, company: VOD}      # in pence; restricted and halted together with VOD
#   7203.T: {tick: 0.5, lot: 100, isin: JP3633400001}
#   ESU22: {asset_class: future, multiplier: 50, tick: 0.25, expiry: 2022-09-16, margin: 12000}

XAU/USD: {tick: 0.01}
