# Plays the models' parts in `longhaul demo debate`. The arguments are written beforehand; the figures are read.
agents:
  advocate:
    - calls: [{tool: read_file, arguments: {paths: [facts.md]}}]
    - say: 'Split it. A deploy takes {{ (last | find_all("deploy: (\\d+)"))[0][1] }} minutes, and small services would each ship alone.'
    - say: I concede that the tests are the delay. Module boundaries would let us run fewer of them, and split later.
  challenger:
    - calls: [{tool: read_file, arguments: {paths: [facts.md]}}]
    - say: >-
        {{ (last | find_all("tests: (\\d+)"))[0][1] }} of those minutes are tests, which services would not remove, and
        {{ (last | find_all("Engineers: (\\d+)"))[0][1] }} engineers would have to run them all. Make the tests parallel.
    - say: Module boundaries cost little, and I have no objection to them.
  moderator:
    - calls: [{tool: submit_verdict, arguments: {pass: false, reason: "Is the delay in the architecture, or in the tests?"}}]
    - calls: [{tool: submit_verdict, arguments: {pass: true, reason: Both now put the tests first.}}]
  judge:
    - calls: [{tool: read_file, arguments: {paths: [facts.md]}}]
    - calls:
        - tool: calculate
          arguments:
            expression: '(100 * {{ (last | find_all("tests: (\\d+)"))[0][1] }} / {{ (last | find_all("deploy: (\\d+)"))[0][1] }}) to 0 dp'
    - say: |-
        Do not split this year. Make the tests parallel, and draw module boundaries.

        Tests take {{ (last | find_all("\\d+"))[0][0] }}% of a deploy, and both sides came to accept that services would not remove them.
        Look again if deploys are still slow once the tests are fast.
