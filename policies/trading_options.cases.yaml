# `ordergate policy test` puts these to trading_options.yaml alone.
defaults:
  market_time: 2024-03-11T15:00:00Z # a Monday, 11:00 in New York
  prices:
    AAPL: 200
    AAPL240419C00210000: 4
    AAPL240419C00220000: 2
    AAPL240315C00220000: 0.10
    AAPL240419P00190000: 3
    AAPL240419P00180000: 1
  action_defaults:
    action: SELL
    target: AAPL240419C00210000
    notional_usd: 400
    rollback_plan: Reverse the trade if the premium moves 50% against us

cases:
  # What an option counts as
  - name: a bought option counts as its premium
    proposed_actions: [{action: BUY, quantity: 250, notional_usd: 100000}]
    expect: {outcome: pass, codes: []}
  - name: a written put counts as its strike
    proposed_actions: [{target: AAPL240419P00190000, quantity: 6}]
    expect: {outcome: needs_approval, approvers: 1}
  - name: so the cap stops it, though its premium is small
    proposed_actions: [{target: AAPL240419P00190000, quantity: 53}]
    expect: {outcome: blocked, codes: [max_notional], max_quantity: 52}
  - name: a put spread counts as the gap between its strikes
    positions: {AAPL240419P00180000: 100}
    proposed_actions: [{target: AAPL240419P00190000, quantity: 100}]
    expect: pass
  - name: a call that shares cover counts as nothing more
    positions: {AAPL: 10000}
    proposed_actions: [{quantity: 100}]
    expect: pass
  - name: beyond its cover, a call counts as the shares
    positions: {AAPL: 10000}
    proposed_actions: [{quantity: 151}]
    expect: {outcome: blocked, codes: [max_notional, uncovered_call], max_quantity: 150}
  - name: no order is for more than 1,000 contracts
    proposed_actions: [{action: BUY, target: AAPL240315C00220000, quantity: 1001}]
    expect: {outcome: blocked, codes: [max_quantity], max_quantity: 1000}

  # Calls with no cover
  - name: even one uncovered call needs a person
    proposed_actions: [{quantity: 1}]
    expect: {outcome: needs_approval, codes: [uncovered_call], approvers: 1}
  - name: a bought call is cover
    positions: {AAPL240419C00220000: 1}
    proposed_actions: [{quantity: 1}]
    expect: pass
  - name: unless it expires first
    positions: {AAPL240315C00220000: 1}
    proposed_actions: [{quantity: 1}]
    expect: {outcome: needs_approval, codes: [uncovered_call]}
  - name: an order that has not filled is no cover
    working_buys: {AAPL: 100}
    proposed_actions: [{quantity: 1}]
    expect: {outcome: needs_approval, codes: [uncovered_call]}

  # Prices and hours
  - name: a limit price may be 50% from the market
    proposed_actions: [{action: BUY, quantity: 1, limit_price: 2}]
    expect: pass
  - name: and no further
    proposed_actions: [{action: BUY, quantity: 1, limit_price: 6.05}]
    expect: {outcome: blocked, codes: [price_deviation]}
  - name: an approval does not survive a move of over 25%
    seen_prices: {AAPL240419C00210000: 3}
    proposed_actions: [{action: BUY, quantity: 1}]
    expect: {outcome: blocked, codes: [price_drift]}
  - name: a stop above a buy protects nothing
    proposed_actions: [{action: BUY, quantity: 1, stop_loss: 5}]
    expect: {outcome: blocked, codes: [stop_wrong_side]}
  - name: a closed market only warns
    market_time: 2024-03-09T15:00:00Z
    proposed_actions: [{action: BUY, quantity: 1}]
    expect: {outcome: pass, codes: [market_closed]}
  - name: shares are not covered
    proposed_actions: [{action: BUY, target: AAPL, quantity: 2}]
    expect: {outcome: blocked, codes: [no_policy]}
