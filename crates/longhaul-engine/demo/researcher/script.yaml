# Plays the models' parts in `longhaul demo researcher`. The experiment really runs, and the paper's numbers are its own.
# Building the figure and the paper needs LaTeX with pgfplots.
checkpoint: "Plan: collect the sources, run the experiment, draw it, write the paper."
read: |-
  {% for found in told | find_all("(?m)^(?:@article|Abstract).*$") %}
  {{ found[0] }}
  {% endfor %}
agents:
  lead:
    - calls:
        - {tool: collector, arguments: {task: Put the works in sources/ into references.bib.}}
        - {tool: coder, arguments: {task: Measure the error of the estimate for 100 to 25600 samples. Write results/error.csv.}}
    - calls: [{tool: illustrator, arguments: {task: Plot results/error.csv on logarithmic axes as figures/error.pdf.}}]
    - calls: [{tool: writer, arguments: {task: Write paper.tex from the results and build it.}}]
    - say: |-
        {% if "Built paper.pdf" not in last %}{{ fail("the paper was not built; `longhaul doctor` says what is missing. " ~ last) }}{% endif %}
        The error falls as the number of samples to the power {{ (results[1] | find_all("slope (-?[\\d.]+\\d)"))[0][1] }}; theory predicts -0.5.
        The paper is paper.pdf, from paper.tex, references.bib and figures/error.pdf. Only one generator was tried.
  collector:
    - calls: [{tool: web_searcher, arguments: {task: Give the BibTeX entries of the works in sources/. Stay offline.}}]
    - calls:
        - tool: bibliography
          arguments:
            path: references.bib
            action: add
            entries: '{{ last | find_all("(?m)^@article.*$") | map(attribute=0) | join("\n\n") }}'
    - calls: [{tool: bibliography, arguments: {path: references.bib, action: list}}]
    - say: "references.bib holds:\n{{ last }}"
  web_searcher:
    - calls: [{tool: ask_document, arguments: {path: sources/reading-notes.md, question: Which BibTeX entries does it give?}}]
    - say: "I stayed offline, as asked. The notes give:\n{{ last }}"
  coder:
    - calls:
        - tool: write_file
          arguments:
            path: code/estimate.awk
            content: |
              # The root-mean-square error of 40 estimates of pi at each size, and the slope of its logarithm.
              function uniform() { seed = (16807 * seed) % 2147483647; return seed / 2147483647 }
              BEGIN {
                seed = 1; pi = atan2(0, -1)
                print "samples,error" > "results/error.csv"
                for (n = 100; n <= 25600; n *= 4) {
                  squares = 0
                  for (trial = 0; trial < 40; trial++) {
                    inside = 0
                    for (i = 0; i < n; i++) { x = uniform(); y = uniform(); inside += x * x + y * y <= 1 }
                    squares += (4 * inside / n - pi) ^ 2
                  }
                  error = sqrt(squares / 40)
                  printf "%d,%.4f\n", n, error > "results/error.csv"
                  k++; sx += log(n); sy += log(error); sxx += log(n) ^ 2; sxy += log(n) * log(error)
                }
                printf "slope %.2f\n", (k * sxy - sx * sy) / (k * sxx - sx ^ 2) > "results/fit.txt"
              }
        - {tool: shell, arguments: {command: mkdir -p results && awk -f code/estimate.awk && cat results/fit.txt}}
    - say: 'results/error.csv has the errors, and results/fit.txt the fitted {{ (last | find_all(".+"))[0][0] }}.'
  illustrator:
    - calls:
        - tool: write_file
          arguments:
            path: figures/error.tex
            content: |
              \documentclass[border=2pt]{standalone}
              \usepackage{pgfplots}
              \pgfplotsset{compat=1.16}
              \begin{document}
              \begin{tikzpicture}
              \begin{loglogaxis}[width=10cm, height=6cm, xlabel=Samples $n$, ylabel=RMS error, grid=major]
              \addplot[only marks, blue] table[col sep=comma] {../results/error.csv};
              \addplot[dashed, domain=100:25600] {sqrt(pi * (4 - pi) / x)};
              \legend{Measured, Theory}
              \end{loglogaxis}
              \end{tikzpicture}
              \end{document}
        - {tool: build_pdf, arguments: {path: figures/error.tex}}
    - say: "{{ last }}"
  writer:
    - calls: [{tool: read_file, arguments: {paths: [results/error.csv, results/fit.txt]}}]
    - calls:
        - tool: write_file
          arguments:
            path: paper.tex
            content: |
              {% set slope = (last | find_all("slope (-?[\\d.]+)"))[0][1] %}
              \documentclass[a4paper]{article}
              \usepackage[margin=25mm]{geometry}
              \usepackage{booktabs, graphicx}
              \title{How Fast a Monte Carlo Estimate of $\pi$ Converges}
              \author{A scripted demonstration of Longhaul}
              \date{}
              \begin{document}
              \maketitle
              \begin{abstract}
              We estimate $\pi$ from $n$ random points, and measure how the error falls with $n$.
              The fitted exponent is ${{ slope }}$, where theory predicts $-0.5$.
              \end{abstract}
              \section{Method}
              The Monte Carlo method~\cite{metropolis1949} estimates $\pi$ as four times the share of $n$ points in the unit
              square that fall within the unit circle. That share is binomial, so the expected error is $\sqrt{\pi(4-\pi)/n}$.
              We draw points with the minimal standard generator~\cite{park1988}, and repeat each size 40 times.
              \section{Results}
              Table~\ref{errors} gives the root-mean-square errors, and Figure~\ref{plot} sets them against the theory.
              A least-squares line through their logarithms has the slope ${{ slope }}$.
              \begin{table}[h]\centering
              \begin{tabular}{rr}\toprule Samples & RMS error \\ \midrule
              {% for row in last | find_all("(?m)^(\\d+),([\\d.]+)$") %}
              {{ row[1] }} & {{ row[2] }} \\
              {% endfor %}
              \bottomrule\end{tabular}
              \caption{The error of 40 estimates at each size.}\label{errors}
              \end{table}
              \begin{figure}[h]\centering
              \includegraphics{figures/error.pdf}
              \caption{The measured error, and the error that theory expects.}\label{plot}
              \end{figure}
              \section{Limits}
              We tried one generator and one seed. With 40 repeats, each error is itself uncertain by about a tenth.
              \bibliographystyle{plain}
              \bibliography{references}
              \end{document}
        - {tool: bibliography, arguments: {path: references.bib, action: check, texts: [paper.tex]}}
        - {tool: build_pdf, arguments: {path: paper.tex}}
    - say: "{{ results[-2] }} {{ last }}"
  judge:
    - calls:
        - {tool: read_file, arguments: {paths: [results/fit.txt]}}
        - {tool: read_file, arguments: {paths: [paper.pdf]}}
    - calls:
        - tool: submit_verdict
          arguments:
            pass: true
            reason: |-
              {% set slope = (results[0] | find_all("slope -?([\\d.]+)"))[0][1] %}
              {% if slope not in last %}{{ fail("paper.pdf does not give the slope in results/fit.txt") }}{% endif %}
              paper.pdf gives the slope that results/fit.txt has.
