# Plays the models' parts in `longhaul demo dev-squad`. The tests really run, and their outcome is taken from there.
agents:
  lead:
    - calls: [{tool: read_file, arguments: {paths: [brief.md]}}]
    - calls:
        - tool: submit_plan
          arguments:
            tasks:
              - {id: design, agent: architect, task: Fix the rule for splitting and the command's interface.}
              - {id: script, agent: backend, task: Write split.sh., after: [design]}
              - {id: page, agent: frontend, task: Write index.html., after: [design]}
              - {id: tests, agent: tester, task: Write test.sh and run it., after: [script, page]}
              - {id: readme, agent: writer, task: Write README.md., after: [tests]}
    - say: |-
        The team wrote {{ told | find_all("Files written: (.+)") | map(attribute=1) | join(", ") }}.
        Try `sh split.sh 1000 3`, or open index.html.

        The tester reports: {{ (told | find_all("(?m)^I ran .+$"))[-1][0] }}
  architect:
    - calls:
        - tool: post_note
          arguments: {kind: decision, text: Amounts are whole cents. The first people pay the odd cents.}
    - say: |-
        `sh split.sh CENTS PEOPLE` prints the shares on one line, largest first: `1000 3` gives `334 333 333`.
        Anything but two whole numbers, with at least one person, prints the usage and exits with 2.
        index.html applies the same rule in the browser.
  backend:
    - calls:
        - tool: write_file
          arguments:
            path: split.sh
            content: |
              #!/bin/sh
              case "$1:$2" in
                *[!0-9:]* | :* | *: | 0?*:* | *:0*) echo "usage: split.sh CENTS PEOPLE" >&2; exit 2 ;;
              esac
              person=0 shares=
              while [ "$person" -lt "$2" ]; do
                shares="$shares $(($1 / $2 + (person < $1 % $2)))"
                person=$((person + 1))
              done
              echo "${shares# }"
        - {tool: shell, arguments: {command: sh split.sh 1000 3}}
    - say: 'split.sh is written. `sh split.sh 1000 3` printed: {{ (last | find_all(".+"))[0][0] }}'
  frontend:
    - calls:
        - tool: write_file
          arguments:
            path: index.html
            content: |
              <!doctype html>
              <html lang="en">
              <meta charset="utf-8">
              <title>Bill splitter</title>
              <form id="bill">
                <label>Cents <input name="cents" type="number" min="0" value="1000" required></label>
                <label>People <input name="people" type="number" min="1" max="100" value="3" required></label>
                <button>Split</button>
                <output name="shares"></output>
              </form>
              <script>
                document.getElementById("bill").addEventListener("submit", (event) => {
                  event.preventDefault();
                  const { cents, people, shares } = event.target.elements;
                  const [total, count] = [cents.valueAsNumber, people.valueAsNumber];
                  const share = (_, person) => Math.floor(total / count) + (person < total % count);
                  shares.value = Array.from({ length: count }, share).join(" ");
                });
              </script>
    - say: index.html is written. I have not opened it in a browser.
  tester:
    - calls:
        - tool: write_file
          arguments:
            path: test.sh
            content: |
              #!/bin/sh
              passed=0 failed=0
              expect() {
                if [ "$(sh split.sh "$1" "$2" 2>&1)" = "$3" ]; then passed=$((passed + 1)); else failed=$((failed + 1)); fi
              }
              expect 1000 3 "334 333 333"
              expect 900 3 "300 300 300"
              expect 1 2 "1 0"
              expect 100 0 "usage: split.sh CENTS PEOPLE"
              expect ten 2 "usage: split.sh CENTS PEOPLE"
              echo "$passed passed, $failed failed"
              [ "$failed" = 0 ]
        - {tool: shell, arguments: {command: sh test.sh}}
    - say: 'I ran `sh test.sh`: {{ (last | find_all(".+"))[0][0] }}. The page has no test.'
  writer:
    - calls:
        - tool: write_file
          arguments:
            path: README.md
            content: |
              # Bill splitter

              `sh split.sh 1000 3` splits 1,000 cents among three people. `index.html` does the same in a browser.
              `sh test.sh` runs the tests.
    - say: README.md is written.
