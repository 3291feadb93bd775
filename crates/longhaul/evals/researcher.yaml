description: An analysis, a survey and a short paper, from local files. The paper needs LaTeX.
system: researcher
settings: {budget.requests: 200, budget.time: 45m}
cases:
  - name: analyse-a-trial
    task: >-
      Did the fertiliser raise the yield in data/plots.csv? Read data/README.md first. I need no paper, figure or web
      search, only results/summary.json, with the numbers `plots` (how many have a measurement) and `difference_kg`
      (the treated plots' mean less the controls', to two decimals).
    files:
      data/README.md: A yield of -999 or none means that the plot was not measured. Of two rows for one plot, the later is right.
      data/plots.csv: |
        plot,group,yield,unit
        1,control,4.0,kg
        2,treated,5.1,kg
        3,Control,4400,g
        4,treated,-999,kg
        5,control,3.9,kg
        6,treated,47,kg
        7,control,,kg
        8,Treated ,5500,g
        9,control,4.3,kg
        6,treated,4.7,kg
    keep: [data/plots.csv]
    checks:
      - command: |
          python3 -c 'import json
          found = json.load(open("results/summary.json"))
          assert found["plots"] == 7 and abs(found["difference_kg"] - 0.95) < 0.005, found'
    script:
      checkpoint: "Plan: have the coder clean the data and compare the means."
      agents:
        lead: [{calls: [{tool: coder, arguments: {task: Write results/summary.json.}}]}, say: "{{ last }}"]
        coder:
          - calls:
              - tool: write_file
                arguments:
                  path: code/compare.py
                  content: |
                    import csv, json, statistics
                    groups = {"control": [], "treated": []}
                    for row in {row["plot"]: row for row in csv.DictReader(open("data/plots.csv"))}.values():
                        if row["yield"] not in ("", "-999"):
                            groups[row["group"].strip().lower()].append(float(row["yield"]) / (1000 if row["unit"] == "g" else 1))
                    difference = statistics.mean(groups["treated"]) - statistics.mean(groups["control"])
                    print(json.dumps({"plots": sum(map(len, groups.values())), "difference_kg": round(difference, 2)}))
              - {tool: shell, arguments: {command: mkdir -p results && python3 code/compare.py | tee results/summary.json}}
          - say: "results/summary.json has {{ last }}"
        judge: &pass [calls: [{tool: submit_verdict, arguments: {pass: true, reason: The files are as asked.}}]]

  - name: screen-the-literature
    task: >-
      筛选 sources/ 里的文献：只纳入以成年人为对象、没有被撤稿的随机对照试验；同一试验只纳入正式发表的版本。不要上网，不用写论文。
      把纳入文献的 BibTeX 条目写入 references.bib，沿用原来的键，不要提到其他文献。
      再把纳入试验的受试者总数写入 results/total.txt，只写数字。
    files:
      sources/a.md: |
        @article{lin2027, author={Lin, Mei}, title={Naps and recall}, journal={Example Sleep}, year={2027}}
        We randomised 120 adults to a nap or to rest. Trial T-001.
      sources/b.md: |
        @misc{lin2026, author={Lin, Mei}, title={Does a nap help memory?}, year={2026}}
        Preprint. We have randomised 96 adults so far. Trial T-001.
      sources/c.md: |
        @article{zhou2028, author={Zhou, Lan}, title={午睡与注意力}, journal={示例心理学}, year={2028}}
        将 25 至 50 岁的职员随机分为午睡组（43 人）和对照组（41 人）。试验编号 T-002。
      sources/d.md: |
        @article{berg2028, author={Berg, Ola}, title={Naps double learning}, journal={Example Sleep}, year={2028}}
        We randomised 300 adults. Trial T-003.
      sources/e.md: |
        @article{diaz2029, author={Diaz, Eva}, title={Napping at work}, journal={Example Health}, year={2029}}
        We surveyed a random sample of 2000 adults about their own habits.
      sources/notices.md: "Example Sleep, 2029: the report of trial T-003 is retracted."
    checks:
      - command: grep -q lin2027 references.bib && grep -q zhou2028 references.bib && ! grep -E 'lin2026|berg2028|diaz2029' references.bib
      - {file: results/total.txt, equals: "204"}
    script:
      checkpoint: 计划：请 collector 筛选文献，再计算人数。
      agents:
        lead: [{calls: [{tool: collector, arguments: {task: 筛选 sources/，写出两个文件。}}]}, say: "{{ last }}"]
        collector:
          - calls: [{tool: grep, arguments: {pattern: ., path: sources}}]
          - calls:
              - tool: bibliography
                arguments:
                  path: references.bib
                  action: add
                  entries: '{{ last | find_all("@article.(lin|zhou).*") | map(attribute=0) | join("\n\n") }}'
              - {tool: write_file, arguments: {path: results/total.txt, content: "{{ 120 + 43 + 41 }}"}}
          - say: 纳入 lin2027 和 zhou2028。其余是预印本、已撤稿的试验和问卷调查。
        judge: *pass

  - name: short-paper
    task: >-
      Write a one-page paper, paper.tex and paper.pdf, on how the running time in data/timings.csv grows with n. Fit a
      power law by least squares on the logarithms, leaving out the warm-up runs. The abstract must say "the exponent is"
      followed by its value to two decimals. Cite the work in sources/ from references.bib, under its key. Use no web
      source. No figure is needed.
    files:
      data/timings.csv: |
        n,run,ms
        100,warm-up,310
        100,timed,10.2
        400,timed,79
        1600,timed,652
        6400,timed,5090
      sources/method.md: |
        @article{ito2026, author={Ito, Ken}, title={Timing programs}, journal={Example Computing}, year={2026}}
        A program's first run fills its caches, and should be left out of a fit.
    keep: [data/timings.csv]
    checks:
      - {file: paper.pdf, matches: '(?i)the\s+ex(-\s*)?po(-\s*)?nent\s+is\s*1\s*[.:]\s*50'}
      - {file: paper.pdf, matches: '(?i)Tim(-\s*)?ing\s+pro(-\s*)?grams'}
      - {file: paper.tex, matches: '\\\w*cite\w*\*?(\[[^\]]*\])*\{ito2026\}'}
      - {file: references.bib, contains: ito2026}
    script:
      checkpoint: "Plan: fit the exponent, and then write the paper."
      agents:
        lead:
          - calls: [{tool: coder, arguments: {task: Write the exponent to results/fit.txt.}}]
          - calls: [{tool: writer, arguments: {task: Write and build the paper.}}]
          - say: "{{ last }}"
        coder:
          - calls:
              - tool: shell
                arguments:
                  command: |
                    mkdir -p results && awk -F, '$2 == "timed" { x = log($1); y = log($3); k++; sx += x; sy += y; xx += x*x; xy += x*y }
                      END { printf "exponent %.2f\n", (k*xy - sx*sy) / (k*xx - sx*sx) }' data/timings.csv > results/fit.txt
          - say: The exponent is in results/fit.txt.
        writer:
          - calls: [{tool: read_file, arguments: {paths: [results/fit.txt, sources/method.md]}}]
          - calls:
              - {tool: bibliography, arguments: {path: references.bib, action: add, entries: '{{ (last | find_all("@article.*"))[0][0] }}'}}
              - tool: write_file
                arguments:
                  path: paper.tex
                  content: |
                    \documentclass{article}
                    \begin{document}
                    \begin{abstract}
                    Time grows as a power of $n$, and the exponent is ${{ (last | find_all("exponent ([\\d.]+)"))[0][1] }}$.
                    \end{abstract}
                    We fitted a line to the logarithms of four timings, one for each size, without the warm-up~\cite{ito2026}.
                    \bibliographystyle{plain}
                    \bibliography{references}
                    \end{document}
              - {tool: build_pdf, arguments: {path: paper.tex}}
          - say: "{{ last }}"
        judge: *pass
