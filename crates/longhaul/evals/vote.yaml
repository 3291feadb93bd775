description: Questions with one right answer, and a tempting wrong one.
system: vote
settings: {budget.requests: 60, budget.time: 15m}
# The result ends with the count, in which the winning answer comes first.
cases:
  - name: net-revenue
    task: What was the net revenue of March 2030, in euros, by the rules in rules.md? Answer with the number alone.
    files:
      rules.md: |
        Net revenue is the sum of a month's paid orders, less the refunds made in that month, whenever they were ordered.
        The export can repeat a row; an id counts once. Orders of the customer "test" are not real.
      orders.csv: |
        id,date,customer,kind,euros
        1,2030-02-27,ana,paid,310.00
        2,2030-03-01,ben,paid,120.50
        3,2030-03-04,test,paid,999.00
        4,2030-03-09,cleo,paid,75.25
        4,2030-03-09,cleo,paid,75.25
        5,2030-03-12,ana,refund,60.00
        6,2030-03-20,dev,cancelled,220.00
        7,2030-03-31,ben,paid,408.00
        8,2030-04-01,ben,refund,120.50
    checks:
      - result: {matches: 'attempts: \d+ for "543\.750*"'}
    script:
      replies:
        - calls: [{tool: read_file, arguments: {paths: [rules.md, orders.csv]}}]
        - calls: [{tool: calculate, arguments: {expression: 120.50 + 75.25 + 408.00 - 60.00}}]
        - calls: [{tool: submit_vote, arguments: {answer: "{{ last }}", reason: "Orders 2, 4 and 7, less refund 5."}}]

  - name: meeting-slot
    task: Which of the slots in slots.md suits all three people for the whole hour? Answer with its letter alone.
    files:
      slots.md: |
        One hour each, on Tuesday, in UTC. A: 08:00. B: 09:00. C: 10:00. D: 11:00. E: 12:00.
      people.md: |
        All times are local.
        - Marta (UTC+1) works 09:00-17:00, and is busy 10:00-10:30.
        - Ravi (UTC+5:30) works 10:00-18:00, and is busy 14:00-14:30.
        - Kofi (UTC) works 08:00-16:00, and is busy 10:45-11:00.
    checks:
      - result: {matches: '(?i)attempts: \d+ for "D\.?"'}
    script:
      replies:
        - calls: [{tool: read_file, arguments: {paths: [slots.md, people.md]}}]
        - calls: [{tool: submit_vote, arguments: {answer: D, reason: "Ravi rules out A and E, Marta B, and Kofi C."}}]

  - name: tiered-tariff
    task: 根据 电价.md 和 抄表.csv，这户人家 2030 年 7 月的电费是多少元？只回答数字。
    files:
      电价.md: |
        居民阶梯电价按月分档累进：每一档的电量按该档的单价计费。

        | 档次 | 夏季（5–10 月） | 其他月份 | 元/度 |
        |---|---|---|---|
        | 一 | 260 度及以下 | 200 度及以下 | 0.60 |
        | 二 | 超过 260 至 600 度 | 超过 200 至 400 度 | 0.65 |
        | 三 | 超过 600 度 | 超过 400 度 | 0.90 |
      抄表.csv: |
        抄表时间,电表读数
        2030-05-31 24:00,8120
        2030-06-30 24:00,8533
        2030-07-31 24:00,9208
        2030-08-31 24:00,9930
    checks:
      - result: {matches: 'attempts: \d+ for "444\.50*"'}
    script:
      replies:
        - calls: [{tool: read_file, arguments: {paths: [电价.md, 抄表.csv]}}]
        - calls: [{tool: calculate, arguments: {expression: 260 * 0.60 + 340 * 0.65 + (9208 - 8533 - 600) * 0.90}}]
        - calls: [{tool: submit_vote, arguments: {answer: "{{ last }}", reason: 7 月用电 675 度，按夏季三档累进。}}]
