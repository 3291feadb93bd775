description: Office work on untidy files, for the general agent.
system: cowork
settings: {budget.requests: 40, budget.time: 20m}
cases:
  - name: reconcile-payments
    task: >-
      Match the bank's export against invoices.csv. Write open.json: one JSON object that maps the number of each invoice
      that is not fully paid, as invoices.csv spells it, to the amount still owed in euros, as a number.
    files:
      invoices.csv: |
        number,customer,euros
        INV-101,"Meyer, Sohn & Co",1250.00
        INV-102,Okafor Ltd,480.50
        INV-103,Lindqvist AB,2300.00
        INV-104,Okafor Ltd,480.50
        INV-105,Rossi Srl,99.90
      bank export.csv: "\uFEFFKontoauszug März 2030\r\n\r\nDatum;Verwendungszweck;Betrag\r\n\
        03.03.2030;Rechnung INV-101;1.250,00\r\n05.03.2030;inv 103 Anzahlung;1.000,00\r\n\
        09.03.2030;Okafor INV-104;480,50\r\n11.03.2030;INV-105;99,90\r\n\
        14.03.2030;Rücklastschrift INV-105;-99,90\r\n20.03.2030;INV103 2. Rate;650,25\r\n21.03.2030;Miete;-900,00\r\n"
    keep: [invoices.csv, bank export.csv]
    checks:
      - command: |
          python3 -c 'import json
          owed = {number: round(euros, 2) for number, euros in json.load(open("open.json")).items()}
          assert owed == {"INV-102": 480.5, "INV-103": 649.75, "INV-105": 99.9}, owed'
    script:
      replies:
        - calls: [{tool: read_file, arguments: {paths: [invoices.csv, bank export.csv]}}]
        - calls:
            - tool: shell
              arguments:
                command: |
                  python3 -c 'import csv, json, re
                  owed = {row["number"]: float(row["euros"]) for row in csv.DictReader(open("invoices.csv"))}
                  for number, paid in re.findall(r"(?i)inv\W?(\d+).*;(\S+)", open("bank export.csv", encoding="utf-8").read()):
                      owed["INV-" + number] -= float(paid.replace(".", "").replace(",", "."))
                  json.dump({number: round(rest, 2) for number, rest in owed.items() if rest}, open("open.json", "w"))'
        - say: The open invoices are in open.json. The payment of INV-105 was returned.

  - name: expenses-workbook
    task: >-
      按照 报销制度.md 审核 报销单.csv，生成 汇总.xlsx。只要一个工作表、两列，表头是“部门”和“可报销金额”，每个部门一行。
      金额以元为单位，写成数值，不要用公式。
    files:
      报销制度.md: |
        # 报销制度
        1. 没有发票的不予报销。
        2. 餐费每单最多报销 200 元，超出部分自理。
        3. 同一单号重复提交的，只算一次。
      报销单.csv: |
        单号,部门,类别,金额,发票
        B01,市场部,交通,"1,280元",有
        B02,研发部,餐费,356,有
        B03,市场部 ,餐费,￥168,有

        B04,研发部,设备,２４００,有
        B05,行政部,办公,430,无
        B01,市场部,交通,1280,有
        B06,行政部,交通,95,有
    keep: [报销制度.md, 报销单.csv]
    checks:
      - {file: 汇总.xlsx, matches: '部门\W+可报销金额'}
      - {file: 汇总.xlsx, matches: '(?m)市场部\W+1448(\.0+)?\s*$'}
      - {file: 汇总.xlsx, matches: '(?m)研发部\W+2600(\.0+)?\s*$'}
      - {file: 汇总.xlsx, matches: '(?m)行政部\W+95(\.0+)?\s*$'}
    script:
      replies:
        - calls: [{tool: read_file, arguments: {paths: [报销制度.md, 报销单.csv]}}]
        - calls:
            - tool: shell
              arguments:
                command: |
                  python3 -c 'import collections, csv, re
                  totals = collections.Counter()
                  for row in {row["单号"]: row for row in csv.DictReader(open("报销单.csv")) if row["发票"] == "有"}.values():
                      amount = int(re.sub(r"\D", "", row["金额"]))
                      totals[row["部门"].strip()] += min(amount, 200) if row["类别"] == "餐费" else amount
                  csv.writer(open("汇总.csv", "w")).writerows([("部门", "可报销金额"), *totals.items()])'
        - calls: [{tool: write_spreadsheet, arguments: {path: 汇总.xlsx, sheets: [{name: 汇总, csv: 汇总.csv}]}}]
        - say: 已生成 汇总.xlsx。B05 没有发票，B01 重复，B02 按 200 元计。

  - name: letter-from-a-thread
    task: >-
      Read the messages in mail/, and write confirmation.docx: a short letter that confirms our booking as it now stands.
      Describe the event in the lines `Date: YYYY-MM-DD`, `Room: NAME`, `Guests: NUMBER` and `Total: NUMBER EUR`, in
      whole euros.
    files:
      mail/offer.txt: |
        Sent: 2030-04-02
        From: Hotel Miramar
        For 12 June we can offer the Garden room (up to 30 guests, 400 EUR) or the Harbour room (up to 60, 650 EUR).
        Lunch is 28 EUR a guest. All prices include tax.
      mail/re-offer.txt: |
        Sent: 2030-04-03
        From: us
        We take the Garden room on 12 June, with lunch for all 24 guests.
      mail/change.txt: |
        Sent: 2030-04-20
        From: us
        We will be 14 more, all for lunch. Please move us to a room that fits, one week later than planned.
      mail/answer.txt: |
        Sent: 2030-04-21
        From: Hotel Miramar
        Both changes are made. For groups above 35, lunch is 25 EUR a guest.
        > We take the Garden room on 12 June, with lunch for all 24 guests.
    checks:
      - {file: confirmation.docx, matches: 'Date\W+2030-06-19'}
      - {file: confirmation.docx, matches: '(?i)Room\W+(the )?Harbour'}
      - {file: confirmation.docx, matches: 'Guests\W+38\b'}
      - {file: confirmation.docx, matches: 'Total\W+1,?600(\.00)?\sEUR'}
    script:
      replies:
        - calls: [{tool: grep, arguments: {pattern: ., path: mail}}]
        - calls: [{tool: calculate, arguments: {expression: 650 + (24 + 14) * 25}}]
        - calls:
            - tool: write_document
              arguments:
                path: confirmation.docx
                markdown: |
                  Dear Hotel Miramar, we confirm our booking, with lunch.

                  - Date: 2030-06-19
                  - Room: Harbour
                  - Guests: 38
                  - Total: {{ last }} EUR
        - say: The letter is confirmation.docx.
