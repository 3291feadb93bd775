"""Shows that the rule tells a right reading from a wrong one, whichever reader's way it is written in."""

import tempfile
import unittest
from email.message import EmailMessage
from pathlib import Path
from zipfile import ZipFile

from .facts import Aspect, Equation, Fact, Item, Text
from .readers import Reading
from .rule import Verdict, find_faults, judge
from .sources import facts_of


class Rule(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def written(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name

    def zipped(self, name: str, parts: dict[str, str]) -> Path:
        with ZipFile(self.folder / name, "w") as package:
            for path, xml in parts.items():
                package.writestr(path, f"<root>{xml}</root>")
        return self.folder / name

    def sheet(self, rows: str) -> list[Fact]:
        body = f"<currency-symbol>€</currency-symbol><body><spreadsheet><table>{rows}</table></spreadsheet></body>"
        return facts_of(self.zipped("a.ods", {"content.xml": body}), None)

    def check(self, facts: list[Fact], aspect: Aspect, right: list[str], wrong: list[str]) -> None:
        for text in right:
            self.assertEqual(find_faults(facts, text), {}, text)
        for text in wrong:
            self.assertEqual(list(find_faults(facts, text)), [aspect], text)

    def test_glued_numbers(self) -> None:
        self.check([Text(Aspect.TEXT, "75.00 12")], Aspect.TEXT, ["| 75.00 | **12** |"], ["75.0012"])

    def test_a_credit_under_debit(self) -> None:
        page = "<table><tr><th>Item<th>Debit<th>Credit<tr><td colspan=2>Refund<td>250</table>"
        right = [
            "| Item | Debit | Credit |\n| Refund | | [250](a.html) |",
            ": Item | Debit | Credit\n: Refund | Refund | 250",
            "| Item | Debit | Credit |\n| Re\nfund | | 250 |",
        ]
        wrong = ["| Item | Debit | Credit |\n| Refund | 250 |"]
        self.check(facts_of(self.written("a.html", page), None), Aspect.COLUMN, right, wrong)

    def test_number_formats(self) -> None:
        cases = [
            ('value-type="percentage" value="0.125"', "13%", ["13%", "12.5 %"], ["0.125", "13 | %"]),
            ('value-type="currency" value="1200.5"', "1,200.50 €", ["€1200.5", "1,200.50 €"], ["1200.5"]),
            ('value-type="date" date-value="2030-01-31"', "1/31/30", ["1/31/30", "2030-01-31 00:00"], ["47514"]),
            ('value-type="time" time-value="PT09H30M00S"', "9:30 AM", ["09:30:00"], ["0.3958"]),
            ('value-type="float" value="42"', "00042", ["00042"], ["42"]),
        ]
        for stored, shown, right, wrong in cases:
            facts = self.sheet(f"<table-row><table-cell {stored}><p>{shown}</p></table-cell></table-row>")
            self.check(facts, Aspect.FORMAT, right, wrong)

    def test_list_numbers(self) -> None:
        right = ["b) Pay the rent", "2. **Pay** the rent"]
        self.check([Item("b)", "Pay the rent")], Aspect.LIST, right, ["- Pay the rent", "1. Pay the rent"])
        self.check([Item("iv.", "Pay")], Aspect.LIST, ["iv. Pay", "4. Pay"], ["6. Pay"])

    def test_labels_come_from_libreoffice(self) -> None:
        file = self.zipped("a.docx", {"word/document.xml": "<p><t>Scope</t></p><p><t>The Scope</t></p>"})
        facts = facts_of(file, self.written("a.txt", "    1.2. Scope\nThe Scope\n"))
        self.check(facts, Aspect.LIST, ["# 1.2 Scope\nThe Scope"], ["# Scope\nThe Scope"])

    def test_tracked_changes(self) -> None:
        body = "<p><del><delText>4,000</delText></del><ins><t>9,500</t></ins></p>"
        facts = facts_of(self.zipped("a.docx", {"word/document.xml": body}), None)
        right = ["9,500", "~~4,000~~ 9,500", "~~~~4,000~~~~ 9,500", "[deleted by A: 4,000][inserted by A: 9,500]"]
        self.check(facts, Aspect.DELETION, right, ["4,000 9,500"])
        self.check(facts, Aspect.TEXT, [], ["~~4,000~~"])

    def test_equations(self) -> None:
        right = ["x = a/2", r"$$y$$ and $x=\frac{a}{2}$"]
        self.check([Equation("x=a2")], Aspect.EQUATION, right, ["An example has 2 parts."])

    def test_what_stands_beside_a_slide(self) -> None:
        cases = [
            (Aspect.SPEAKER, "notesSlides/notesSlide1", '<sp><ph type="body"/><p><t>71</t></p></sp>'),
            (Aspect.COMMENT, "comments/comment1", "<cm><text>71</text></cm>"),
            (Aspect.CHART, "charts/chart1", "<val><pt><v>71</v></pt></val>"),
        ]
        for aspect, part, xml in cases:
            self.check(facts_of(self.zipped("a.pptx", {f"ppt/{part}.xml": xml}), None), aspect, ["71"], ["17"])

    def test_mail(self) -> None:
        message = EmailMessage()
        message.set_content("Plain")
        message.add_alternative("<p>Styled</p>", subtype="html")
        message.add_attachment("Total 88", filename="bill.txt")
        facts = facts_of(self.written("a.eml", message.as_string()), None)
        right = ["Plain bill.txt Total 88", "Styled bill.txt Total 88"]
        self.check(facts, Aspect.ATTACHMENT, right, ["Plain bill.txt", "Plain Total 88"])

    def test_a_warning_excuses_only_what_it_names(self) -> None:
        cell = '<table-cell value-type="string"><p>Bonus</p></table-cell>'
        facts = self.sheet(f'<table-row visibility="collapse">{cell}</table-row>')
        cases = [
            (Reading("Bonus", [], 0), Verdict.RIGHT),
            (Reading("", ["Hidden rows are left out."], 0), Verdict.WARNED),
            (Reading("[unsupported hidden row]", [], 0), Verdict.WARNED),
            (Reading("", ["Charts are left out."], 0), Verdict.MISREAD),
            (Reading(None, ["damaged"], 0), Verdict.REFUSED),
        ]
        for reading, verdict in cases:
            self.assertEqual(judge(facts, reading), verdict, reading)
