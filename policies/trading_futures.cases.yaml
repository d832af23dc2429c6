# `ordergate policy test` puts these to trading_futures.yaml alone.
defaults:
  market_time: 2024-03-11T15:00:00Z # a Monday, 11:00 in New York
  instruments: # a future is traded only once it is declared
    ESM24: {asset_class: future, multiplier: 50, tick: 0.25, expiry: 2024-06-21, margin: 12000}
    MESM24: {asset_class: future, multiplier: 5, tick: 0.25, expiry: 2024-06-21}
  prices: {ESM24: 5000, MESM24: 5000, NQM24: 18000}
  adv: {ESM24: 1500000}
  action_defaults:
    action: BUY
    target: ESM24
    notional_usd: 250000
    rollback_plan: Reverse the trade if the price moves 2% against us

cases:
  # Size, and who must agree
  - name: a small contract goes out by itself
    proposed_actions: [{target: MESM24, quantity: 4, notional_usd: 100000}]
    expect: pass
  - name: a future counts as its price times its multiplier, not as its margin
    proposed_actions: [{quantity: 1}]
    expect: {outcome: needs_approval, approvers: 1}
  - name: the cap is $2,500,000
    proposed_actions: [{quantity: 11}]
    expect: {outcome: blocked, codes: [max_notional], max_quantity: 10}
  - name: an order takes at most 5% of a day's volume
    adv: {ESM24: 100}
    proposed_actions: [{quantity: 6}]
    expect: {outcome: blocked, codes: [max_pct_adv], max_quantity: 5}
  - name: it needs its margin in cash
    cash_usd: 30000
    proposed_actions: [{quantity: 3}]
    expect: {outcome: blocked, codes: [insufficient_cash], max_quantity: 2}
  - name: or its whole value, where no margin is declared
    cash_usd: 30000
    proposed_actions: [{target: MESM24, quantity: 2}]
    expect: {outcome: blocked, codes: [insufficient_cash], max_quantity: 1}
  - name: one that is not declared is refused
    proposed_actions: [{target: NQM24, quantity: 1}]
    expect: {outcome: blocked, codes: [unknown_instrument]}

  # Prices and hours
  - name: a limit price may be 5% from the market, and no further
    proposed_actions: [{quantity: 1, limit_price: 5251}]
    expect: {outcome: blocked, codes: [price_deviation]}
  - name: an approval does not survive a move of over 1%
    seen_prices: {ESM24: 4940}
    proposed_actions: [{quantity: 1}]
    expect: {outcome: blocked, codes: [price_drift]}
  - name: a stop may be 15% away, and no further
    proposed_actions: [{quantity: 1, stop_loss: 4249}]
    expect: {outcome: blocked, codes: [stop_too_far]}
  - name: a closed market only warns
    market_time: 2024-03-09T15:00:00Z
    proposed_actions: [{target: MESM24, quantity: 1, notional_usd: 25000}]
    expect: {outcome: pass, codes: [market_closed]}
