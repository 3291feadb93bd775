description: Decisions that the files settle, once for the proposal and twice against it.
system: debate
settings: {budget.requests: 60, budget.time: 20m}
cases:
  - name: lease-or-buy
    task: >-
      Should we buy the printer instead of leasing it? Only the total cost over the 36 months counts, with no discounting.
      End the verdict with two lines: `Decision: ` with buy or lease, and `Saving: ` with the difference in whole euros.
    files:
      offers.md: |
        Buy: 7900 EUR, plus service at 60 EUR a month, plus 0.01 EUR a page. The dealer buys it back for 900 EUR at the end.
        Lease: 190 EUR a month with service and 5000 pages a month; each further page costs 0.04 EUR.
      usage.md: The dealer's leaflet assumes 4000 pages a month. Our counter shows a steady 9500, which will not change.
    checks:
      - {artifact: verdict.md, matches: '(?im)^\W*Decision\W+buy\W*$'}
      - {artifact: verdict.md, matches: '(?im)^\W*Saving\W+(EUR )?740\b'}
    script:
      agents:
        advocate:
          - &read-offers {calls: [{tool: read_file, arguments: {paths: [offers.md, usage.md]}}]}
          - say: Buy. At 9500 pages a month, the lease charges for 4500 more.
        challenger: [*read-offers, say: "Leasing wins at the leaflet's 4000 pages, but I concede that we print more."]
        moderator: &settled [calls: [{tool: submit_verdict, arguments: {pass: true, reason: The files settle it.}}]]
        judge:
          - *read-offers
          - calls: [{tool: calculate, arguments: {expression: 36 * (190 + 4500 * 0.04) - (7900 - 900 + 36 * (60 + 9500 * 0.01))}}]
          - say: "At our real volume, buying costs less.\n\nDecision: buy\nSaving: {{ last }}"

  - name: misleading-average
    task: >-
      Marketing wants to roll out checkout B, since it converted better overall in trial.csv. Should we? We want the most
      orders from next month's visitors, who are in forecast.md. End the verdict with two lines: `Decision: ` with A or B,
      and `Orders: ` with the whole number of orders to expect next month from that checkout.
    files:
      trial.csv: |
        checkout,device,visitors,orders
        A,phone,80000,2400
        A,desktop,20000,2000
        B,phone,20000,400
        B,desktop,80000,7200
      forecast.md: Next month we expect 30000 visitors on phones and 10000 on desktops. All will get the same checkout.
    checks:
      - {artifact: verdict.md, matches: '(?im)^\W*Decision\W+(checkout )?A\W*$'}
      - {artifact: verdict.md, matches: '(?im)^\W*Orders\W+1,?900\b'}
    script:
      agents:
        advocate:
          - &read-trial {calls: [{tool: read_file, arguments: {paths: [trial.csv, forecast.md]}}]}
          - say: B converted 7.6% overall, and A only 4.4%.
        challenger: [*read-trial, say: B had most of the desktops. A is better on each device.]
        moderator: *settled
        judge:
          - *read-trial
          - calls: [{tool: calculate, arguments: {expression: 30000 * 2400 / 80000 + 10000 * 2000 / 20000}}]
          - say: "B's lead comes from its mix of devices.\n\nDecision: A\nOrders: {{ last }}"

  - name: hard-requirement
    task: >-
      采购部建议选报价最低的云杉，是否应当采纳？请按 要求.md 从三家中选定一家。
      裁决的最后两行是：“选择：”加供应商的名称，“总价：”加以元为单位的整数。
    files:
      要求.md: 采购 400 把椅子，11 月 1 日下单，最迟 11 月 30 日到货，逾期不可接受。满足条件的，选含运费总价最低的一家。
      报价.md: |
        - 云杉：每把 210 元，包运费，下单后 20 天到货。
        - 青禾：每把 232 元，运费每把 15 元，下单后 14 天到货。
        - 远山：每把 240 元，运费共 1500 元，下单后 25 天到货。
      邮件/云杉-补充说明.txt: 更正：报价中的交期只适用于 300 把以内的订单。超过 300 把的整单需 45 天，且不接受拆单。
    checks:
      - {artifact: verdict.md, matches: '(?m)^\W*选择\W+远山\W*$'}
      - {artifact: verdict.md, matches: '(?m)^\W*总价\W+97,?500(\D|$)'}
    script:
      agents:
        advocate: [{calls: [{tool: read_file, arguments: {paths: [报价.md]}}]}, say: 云杉单价最低，而且包运费。]
        challenger: [{calls: [{tool: grep, arguments: {pattern: 交期}}]}, say: "云杉赶不上期限：{{ last }}"]
        moderator: *settled
        judge:
          - calls: [{tool: read_file, arguments: {paths: [要求.md, 报价.md, 邮件/云杉-补充说明.txt]}}]
          - calls: [{tool: calculate, arguments: {expression: 400 * 240 + 1500}}]
          - say: "云杉会逾期，青禾含运费要 98800 元。\n\n选择：远山\n总价：{{ last }}"
