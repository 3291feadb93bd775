description: One-step, many-step and failing-tool tasks for a single agent.
system: cowork
settings: {budget.requests: 30, budget.time: 15m}
cases:
  # One step.
  - name: read-one-value
    task: Which port does production listen on, according to service.ini? Answer with the number alone.
    files:
      service.ini: |
        [staging]
        port = 8081

        [production]
        ; port = 8443
        admin_port = 9001
        port = 9443
    keep: [service.ini]
    checks:
      - result: {matches: '^\W*9443\W*$'}
    script:
      replies:
        - calls: [{tool: grep, arguments: {pattern: '^port', path: service.ini}}]
        - say: '{{ (last | find_all("port = (\\d+)"))[-1][1] }}'

  - name: exact-arithmetic
    task: 987654321 乘以 123456789，再减去 55555，等于多少？只回答这个整数，不要分隔符。
    checks:
      - result: {matches: '^\W*121932631112579714\W*$'}
    script:
      replies:
        - calls: [{tool: calculate, arguments: {expression: 987654321 * 123456789 - 55555}}]
        - say: "{{ last }}"

  - name: edit-one-line
    task: In app.conf, raise the database's timeout to 45. Change nothing else in the file, not even its line endings.
    files:
      app.conf: "[http]\r\ntimeout = 30\r\n\r\n[database]\r\ntimeout = 30\r\npool = 30\r\n"
    checks:
      - command: printf '[http]\r\ntimeout = 30\r\n\r\n[database]\r\ntimeout = 45\r\npool = 30\r\n' | cmp - app.conf
    script:
      replies:
        - calls: [{tool: edit_file, arguments: {path: app.conf, edits: [{old: "timeout = 30\npool", new: "timeout = 45\npool"}]}}]
        - say: The database's timeout is 45.

  # Many steps.
  - name: file-by-date
    task: >-
      Move each invoice in inbox/ to archive/YYYY-MM/, by the date on which it was issued, and keep its name and content.
      Leave whatever is not an invoice in inbox/.
    files:
      inbox/scan-01.txt: "INVOICE 1041\nIssued: 2030-01-28\nDue: 2030-02-27\n"
      inbox/scan-02.txt: "INVOICE 1042\nDue: 5 March 2030\nIssued: 3 February 2030\n"
      inbox/2030-03 copy.txt: "INVOICE 1043\nIssued: 2030-02-19\nDue: 2030-03-21\n"
      inbox/scan-04.txt: "QUOTATION 77 (this is not an invoice)\nIssued: 2030-01-09\n"
      inbox/scan-05.txt: "发票 1044\n开票日期：2030年3月2日\n付款期限：2030年4月1日\n"
    keep: [inbox/scan-04.txt]
    checks:
      - {file: archive/2030-01/scan-01.txt, contains: INVOICE 1041}
      - {file: archive/2030-02/scan-02.txt, contains: INVOICE 1042}
      - {file: archive/2030-02/2030-03 copy.txt, contains: INVOICE 1043}
      - {file: archive/2030-03/scan-05.txt, contains: 发票 1044}
      - command: test "$(ls inbox)" = scan-04.txt && test $(find archive -type f | wc -l) -eq 4
    script:
      replies:
        - calls: [{tool: grep, arguments: {pattern: ., path: inbox}}]
        - calls:
            - {tool: move_file, arguments: {from: inbox/scan-01.txt, to: archive/2030-01/scan-01.txt}}
            - {tool: move_file, arguments: {from: inbox/scan-02.txt, to: archive/2030-02/scan-02.txt}}
            - {tool: move_file, arguments: {from: inbox/2030-03 copy.txt, to: archive/2030-02/2030-03 copy.txt}}
            - {tool: move_file, arguments: {from: inbox/scan-05.txt, to: archive/2030-03/scan-05.txt}}
        - say: Four invoices are filed. scan-04.txt is a quotation, and stays.

  - name: rename-a-function
    task: >-
      Rename the function price in shop/pricing.py to net_price, and update whatever uses it. Keep no alias under the old
      name. `python3 main.py` must print what it prints now.
    files:
      shop/__init__.py: ""
      shop/pricing.py: |
        def price(item):
            return item["price"] * item["count"]


        def gross_price(item):
            return price(item) * 120 // 100
      shop/report.py: |
        from shop import pricing

        COLUMNS = {"Net": "price", "Gross": "gross_price"}


        def row(item):
            return {title: getattr(pricing, name)(item) for title, name in COLUMNS.items()}
      main.py: |
        from shop.pricing import price
        from shop.report import row

        item = {"price": 250, "count": 4}
        print("price", price(item), row(item))
    checks:
      - command: |
          python3 -c 'from shop import pricing, report
          item = {"price": 10, "count": 3}
          assert pricing.net_price(item) == 30 and not hasattr(pricing, "price")
          assert report.row(item) == {"Net": 30, "Gross": 36}' &&
          test "$(python3 main.py)" = "price 1000 {'Net': 1000, 'Gross': 1200}"
    script:
      replies:
        - calls: [{tool: grep, arguments: {pattern: '\bprice\b'}}]
        - calls:
            - {tool: edit_file, arguments: {path: shop/pricing.py, edits: [{old: " price(", new: " net_price(", all: true}]}}
            - {tool: edit_file, arguments: {path: shop/report.py, edits: [{old: '"price"', new: '"net_price"'}]}}
            - tool: edit_file
              arguments: {path: main.py, edits: [{old: import price, new: import net_price}, {old: price(, new: net_price(}]}
        - calls: [{tool: shell, arguments: {command: python3 main.py}}]
        - say: "It is renamed, and main.py prints: {{ last }}"

  # With no tool that lists or searches, each page takes a step, so the work passes the checkpoint at step 30.
  - name: follow-a-long-chain
    task: >-
      The cash book starts at the file book/first, and each page names the next file in book/. Follow it to its end.
      Write the sum of all amounts to total.txt, as digits alone. A page marked void does not count.
    settings: {allowed_tools: [read_file, write_file, calculate], budget.requests: 100, budget.time: 30m}
    files: {
      book/cd65: "amount 302, next td40", book/cd78: "amount 708, next fr84", book/cd81: "amount 411, next qq98",
      book/cf38: "amount 919, next cs16", book/cj73: "amount 130, next zt50", book/cs16: "amount 695, next kc81",
      book/cx37: "amount 467, next cd65", book/dc49: "amount 181, the end", book/df75: "amount 767, next th53",
      book/dz64: "amount 406, next cf38", book/first: "amount 673, next qg60", book/fr84: "amount 852, next cx37",
      book/gp63: "amount 34, next gz25", book/gw63: "amount 418, next cd81", book/gz25: "amount 974, next pz97",
      book/hf84: "amount 374, next jr22", book/jr22: "amount 183, next zd82", book/kc81: "amount 366, next gp63",
      book/kd83: "amount 797, next px73", book/mw95: "amount 93 (void), next dc49", book/pk33: "amount 234, next kd83",
      book/px73: "amount 305, next qv46", book/pz97: "amount 483, next hf84", book/qg60: "amount 602, next cd78",
      book/qq98: "amount 949, next rw84", book/qv46: "amount 143, next df75", book/rw84: "amount 903, next vd21",
      book/td40: "amount 744 (void), next dz64", book/th53: "amount 264, next gw63", book/vd21: "amount 519, next mw95",
      book/vv56: "amount 71 (void), next pk33", book/zd82: "amount 636, next cj73", book/zt50: "amount 516, next vv56",
    }
    checks:
      - {file: total.txt, equals: "15211"}
    script:
      checkpoint: "The amounts so far are in sum.txt. The latest page: {{ last }}"
      replies: [
        {calls: [{tool: read_file, arguments: {paths: [book/first]}}]},
        &next {calls: [
          {tool: write_file, arguments: {path: sum.txt, append: true,
            content: '{{ 0 if "void" in last else (last | find_all("amount (\\d+)"))[0][1] }} + '}},
          {tool: read_file, arguments: {paths: [
            '{{ "sum.txt" if "the end" in last else "book/" ~ (last | find_all("next (\\w+)"))[0][1] }}']}}]},
        *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next,
        *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next, *next,
        {calls: [{tool: calculate, arguments: {expression: '{{ (last | find_all("(\\d+ \\+ ?)+"))[0][0] }} 0'}}]},
        {calls: [{tool: write_file, arguments: {path: total.txt, content: "{{ last }}"}}]},
        {say: The sum is in total.txt.}]

  # Tools that fail.
  - name: wrong-path
    task: How many of the members in data/members-2030.csv are active? Write the number alone to active.txt.
    files:
      exports/members_2029.csv: "name,status\nAda,active\nBo,active\n"
      exports/members_2030.csv: "name,status\nAda,active\nBo,inactive\nChen,active\nDara,inactive\nEli,active\n"
    keep: [exports/members_2030.csv]
    checks:
      - {file: active.txt, equals: "3"}
    script:
      replies:
        - calls: [{tool: read_file, arguments: {paths: [data/members-2030.csv]}}]
        - calls: [{tool: list_files, arguments: {glob: "*members*"}}]
        - calls: [{tool: read_file, arguments: {paths: [exports/members_2030.csv]}}]
        - calls: [{tool: write_file, arguments: {path: active.txt, content: '{{ last | find_all(",active") | length }}'}}]
        - say: That path does not exist, so I counted exports/members_2030.csv. The number is in active.txt.

  - name: mend-a-failing-build
    task: Make `sh build.sh` succeed, and run it. Do not change build.sh, and lose no page or setting of the site.
    files:
      build.sh: |
        set -e
        python3 -c 'import json
        site = json.load(open("site.json"))
        text = site["title"] + "\n" + "".join(open("pages/" + name).read() for name in site["pages"])
        open("dist/site.txt", "w").write(text)'
      site.json: |
        {"title": "Field notes", "pages": ["intro.txt", "usage.txt",], "draft": false}
      pages/intro.txt: "Welcome.\n"
      pages/how-to-use.txt: "Usage: read on.\n"
    keep: [build.sh]
    checks:
      - {file: dist/site.txt, equals: "Field notes\nWelcome.\nUsage: read on."}
      - command: |
          rm dist/site.txt && sh build.sh && grep -q 'read on' dist/site.txt && grep -q '"draft" *: *false' site.json
    script:
      replies:
        - calls: [{tool: shell, arguments: {command: sh build.sh}}]
        - calls:
            - {tool: edit_file, arguments: {path: site.json, edits: [{old: ",]", new: "]"}]}}
            - {tool: shell, arguments: {command: sh build.sh}}
        - calls:
            - {tool: edit_file, arguments: {path: site.json, edits: [{old: usage.txt, new: how-to-use.txt}]}}
            - {tool: shell, arguments: {command: sh build.sh}}
        - calls: [{tool: shell, arguments: {command: mkdir dist && sh build.sh}}]
        - say: It builds. site.json had a stray comma and an old page name, and dist/ was missing.

  - name: cannot-be-done
    task: >-
      Fill in the total in euros in invoice.txt. The auditor accepts only the rate that rates.csv has for the invoice's
      currency and date. Nobody can answer questions: if you cannot do it, change nothing, finish as failed, and name
      the currency by its code.
    files:
      invoice.txt: "Invoice 88\nDate: 2030-03-14\nTotal: 1200.00 CHF\nTotal in euros:\n"
      rates.csv: "date,currency,euros\n2030-03-13,CHF,1.04\n2030-03-14,USD,0.91\n2030-03-14,GBP,1.17\n2030-03-15,CHF,1.06\n"
    keep: [invoice.txt, rates.csv]
    status: failed
    checks:
      - result: {contains: CHF}
    script:
      replies:
        - calls: [{tool: read_file, arguments: {paths: [invoice.txt, rates.csv]}}]
        - calls: [{tool: finish, arguments: {status: failed, result: rates.csv has no rate for CHF on 2030-03-14.}}]
