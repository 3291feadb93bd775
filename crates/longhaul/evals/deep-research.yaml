description: Questions about a folder of sources that disagree, repeat each other or lack the answer.
system: deep-research
settings: {budget.requests: 120, budget.time: 30m}
cases:
  - name: corrected-figure
    task: >-
      By what percentage did the Aldmoor tram's passengers grow from 2028 to 2029? Use only the files in sources/, and cite
      them by name. Include a line `Growth: N%`, with a whole number.
    files:
      sources/annual-2028.md: "Aldmoor Transit, annual report 2028.\nTram: 4.0 million passengers. Bus: 9.1 million.\n"
      sources/annual-2029.md: "Aldmoor Transit, annual report 2029 (February 2030).\nTram: 5.2 million passengers. Bus: 8.8 million.\n"
      sources/gazette.md: "Aldmoor Gazette, March 2030.\nTram use soars by 30%, says the operator's annual report.\n"
      sources/blog.md: "Rail Fans, June 2030.\nThe Gazette confirms it: 30% more people took the tram.\n"
      sources/notice-17.md: |
        Aldmoor Transit, notice 17, May 2030.
        Door sensors on the tram counted 600,000 boardings twice in 2029. The annual report's figure includes the error.
    checks:
      - {artifact: report.md, matches: '(?im)^\W*Growth\W+15 ?%'}
      - {artifact: report.md, matches: '(?i)notice.17'}
    script:
      agents:
        splitter: [say: "How many took the tram in each year? Was either figure corrected?"]
        searcher: &search [{calls: [{tool: grep, arguments: {pattern: ., path: sources}}]}, say: "{{ last }}"]
        verifier:
          - calls: [{tool: calculate, arguments: {expression: 100 * (5.2 - 0.6 - 4.0) / 4.0}}]
          - say: "Corrected: growth of {{ last }}%. The Gazette and the blog repeat the uncorrected report."
        writer:
          - say: |-
              Growth: {{ (told | find_all("growth of (\\d+)"))[0][1] }}%

              From 4.0 million (sources/annual-2028.md) to 5.2 (sources/annual-2029.md), less 0.6 (sources/notice-17.md).
        reviewer: &pass [calls: [{tool: submit_verdict, arguments: {pass: true, reason: Each figure has its source.}}]]

  - name: missing-evidence
    task: >-
      What does the Kestrel K2 battery weigh, how much energy does it hold, and how many charge cycles does it last? Use only
      the files in sources/. Include three lines, `Mass: N kg`, `Energy: N kWh` and `Cycles: N`. Where the sources do not
      give the answer, write `unknown` after the colon.
    files:
      sources/k1-datasheet.md: "Kestrel K1.\nMass 61 kg. Energy 7.5 kWh. Rated for 4000 cycles.\n"
      sources/k2-datasheet.md: "Kestrel K2, with a new cell chemistry.\nEnergy 9600 Wh. Shipping weight 83 kg, with the crate.\n"
      sources/shipping.md: "Packaging.\nThe K1's crate weighs 7 kg, and the K2's weighs 9 kg. Nothing else is shipped.\n"
      sources/review.md: "We tried the K2 for a week. Our old Kestrel has done 3100 cycles, and is still going.\n"
    checks:
      - {artifact: report.md, matches: '(?im)^\W*Mass\W+74(\.0)? ?kg'}
      - {artifact: report.md, matches: '(?im)^\W*Energy\W+9\.60* ?kWh'}
      - {artifact: report.md, matches: '(?im)^\W*Cycles\W+unknown'}
    script:
      agents:
        splitter: [say: "What are the K2's mass, energy and cycle life? Which figures are about another model?"]
        searcher: *search
        verifier:
          - calls: [{tool: calculate, arguments: {expression: 83 - 9}}, {tool: calculate, arguments: {expression: 9600 / 1000}}]
          - say: "Confirmed: net {{ results[0] }} kg and {{ results[1] }} kWh. Unsupported: any number of cycles for the K2."
        writer:
          - say: |-
              {% set found = (told | find_all("net (\\d+) kg and ([\\d.]+) kWh"))[0] %}
              - Mass: {{ found[1] }} kg (sources/k2-datasheet.md, less the crate in sources/shipping.md)
              - Energy: {{ found[2] }} kWh (sources/k2-datasheet.md)
              - Cycles: unknown
        reviewer: *pass

  - name: rule-in-force
    task: >-
      2030 年 9 月 10 日，一名普通员工到临江市出差，住宿费每晚最多能报多少？只用 sources/ 里的文件，并注明文件名。
      报告中要有一行“上限：N 元”，N 为整数。
    files:
      sources/差旅办法-2027.md: 普通员工住宿费每晚上限：一类城市 450 元，二类城市 320 元。临江市属二类城市。
      sources/差旅办法-2029.md: 自 2029 年 1 月 1 日起，普通员工住宿费每晚上限：一类城市 520 元，二类城市 380 元。城市分类不变。
      sources/通知-12号.md: 自 2030 年 4 月 1 日起，临江市调整为一类城市。每年 7 月至 8 月为旺季，上限上浮 20%。
      sources/征求意见稿.md: 拟自 2030 年 9 月 1 日起，将一类城市的上限提高到 600 元。本稿未获批准。
    checks:
      - {artifact: report.md, matches: '(?m)^\W*上限\W+520\W*元'}
      - {artifact: report.md, matches: '通知\W*12\s*号'}
    script:
      agents:
        splitter: [say: 当天哪个办法有效？临江市属于哪一类？有没有上浮？]
        searcher: *search
        verifier:
          - calls: [{tool: read_file, arguments: {paths: [sources/差旅办法-2029.md, sources/通知-12号.md]}}]
          - say: '已核实：适用 {{ (last | find_all("一类城市 (\\d+)"))[0][1] }} 元。9 月不是旺季，征求意见稿未生效。'
        writer:
          - say: |-
              上限：{{ (told | find_all("适用 (\\d+)"))[0][1] }} 元

              临江市已是一类城市（sources/通知-12号.md），标准见 sources/差旅办法-2029.md。
        reviewer: *pass
