from ordergate_orchestrator.planning.mentions import symbols_in_text


def test_a_foreign_listing_or_a_contract_is_not_taken_for_a_us_ticker():
    text = "In JUN22, LSE:VOD, SAP.DE, NOVO-B.CO and 7203.T fell. Hedge NASDAQ:AAPL with ESU22."
    wanted = ["VOD.L", "SAP.DE", "NOVO-B.CO", "7203.T", "AAPL", "ESU22"]
    assert symbols_in_text(text) == wanted
    assert symbols_in_text("Sell AAPL 220715C00140000") == ["AAPL220715C00140000"]
