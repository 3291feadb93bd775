//! Workbooks, CSV files and web pages lose nothing in silence.

use std::io::{Cursor, Write};

use longhaul_documents::{Format, ReadOptions, read, table_rows};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rust_xlsxwriter::{
    Chart, ChartType, ConditionalFormatCell, ConditionalFormatCellRule, DataValidation, DataValidationRule, Note,
    Shape, Url, Workbook,
};

fn text(name: &str, bytes: &[u8]) -> String {
    read(bytes, &ReadOptions { format: Format::of(name, bytes), url: None, is_second_try: false }).unwrap().text(1)
}

fn assert_has(text: &str, wanted: &[&str]) {
    for piece in wanted {
        assert!(text.contains(piece), "no {piece:?} in:\n{text}");
    }
}

fn zipped(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The text of a workbook with one sheet, in which style 1 is the built-in Chinese date, 2 a currency and 3 a fill.
fn handmade(settings: &str, rows: &str) -> String {
    let main = format!(r#"<workbook>{settings}<sheets><sheet name="S" id="s"/></sheets></workbook>"#);
    let links = r#"<Relationships><Relationship Id="s" Type="x/worksheet" Target="s.xml"/></Relationships>"#;
    let styles = r#"<styleSheet><fills><fill/><fill><patternFill patternType="solid"/></fill></fills>
        <cellXfs><xf/><xf numFmtId="31"/><xf numFmtId="7"/><xf fillId="1"/></cellXfs></styleSheet>"#;
    let sheet = format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
    let parts = [
        ("xl/workbook.xml", main.as_str()),
        ("xl/_rels/workbook.xml.rels", links),
        ("xl/styles.xml", styles),
        ("xl/s.xml", sheet.as_str()),
    ];
    text("a.xlsx", &zipped(&parts))
}

#[test]
fn a_number_has_its_format_and_keeps_its_value() {
    let cases = [
        (0.125, "0.0%", "12.5%"),
        (501.0, "00000", "00501"),
        (1250.5, "\"¥\"#,##0.00", "¥1,250.50"),
        (-80.0, "#,##0;(#,##0)", "(80)"),
        (-80.0, "0;[Red]0", "80 [stored -80]"),
        (2.345, "0.0", "2.3 [stored 2.345]"),
        (1_870_000.0, "0,,\"M\"", "2M [stored 1870000]"),
        (-2_500.0, "#,##0,", "-3 [stored -2500]"),
        (0.1 + 0.2, "0.00", "0.30"),
        (47_515.0, "d/m/yy", "2030-02-01"),
        (47_515.5, "mmm-yy", "2030-02-01 12:00:00"),
        (1.5, "[h]:mm", "36:00:00"),
        (0.75, "h:mm AM/PM", "18:00:00"),
    ];
    for (value, code, shown) in cases {
        let mut book = Workbook::new();
        let format = rust_xlsxwriter::Format::new().set_num_format(code);
        book.add_worksheet().write_number_with_format(0, 0, value, &format).unwrap();
        assert_has(&text("a.xlsx", &book.save_to_buffer().unwrap()), &[&format!("\n1: {shown}\n")]);
    }
}

#[test]
fn a_chinese_date_is_read_in_either_date_system() {
    let rows = r#"<row><c s="1"><v>47515</v></c></row>"#;
    assert_has(&handmade("", rows), &["1: 2030-02-01\n"]);
    assert_has(&handmade(r#"<workbookPr date1904="1"/>"#, rows), &["1: 2034-02-02\n"]);
}

#[test]
fn what_is_hidden_merged_struck_or_beside_the_cells_is_said() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    let plain = rust_xlsxwriter::Format::new();
    sheet.merge_range(0, 0, 0, 2, "Costs", &plain).unwrap();
    sheet.write_row(1, 0, ["Rent", "9", "7"]).unwrap();
    sheet.write_with_format(2, 0, "Gas", &plain.set_font_strikethrough()).unwrap();
    sheet.write_url(3, 0, Url::new("https://example.com/bill").set_text("Bill")).unwrap();
    sheet.set_row_hidden(1).unwrap().set_column_hidden(1).unwrap();
    sheet.insert_note(1, 2, &Note::new("Ask again").set_author("Ada")).unwrap();
    sheet.insert_shape(5, 0, &Shape::textbox().set_text("In millions")).unwrap();
    let mut chart = Chart::new(ChartType::Bar);
    chart.add_series().set_values("Sheet1!$B$2:$C$2");
    chart.title().set_name("Trend");
    sheet.insert_chart(5, 4, &chart).unwrap();
    book.add_worksheet().set_hidden(true).write(0, 0, "old").unwrap();

    let wanted = [
        "columns: A | B (hidden) | C\n",
        "1: Costs [merged to C1]\n",
        "2 (hidden): Rent | 9 | 7 [note by Ada: Ask again]\n",
        "3: ~~Gas~~\n",
        "4: Bill [link: https://example.com/bill]\n",
        "[text box at A6: In millions]",
        "[chart at E6: Trend / of Sheet1!B2:C2]",
        "[sheet 2: Sheet2 (hidden)]",
    ];
    assert_has(&text("a.xlsx", &book.save_to_buffer().unwrap()), &wanted);
}

#[test]
fn coloured_cells_are_listed_by_colour_and_a_heading_s_are_not() {
    let fill = |colour: &str| rust_xlsxwriter::Format::new().set_background_color(colour);
    let red = rust_xlsxwriter::Format::new().set_font_color("#FF0000");
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row_with_format(0, 0, ["Item", "Price"], &fill("#1F3A5F").set_font_color("#FFFFFF")).unwrap();
    for row in [1, 2, 4] {
        sheet.write_row_with_format(row, 0, ["Rent", "9"], &fill("#FFFF00")).unwrap();
    }
    sheet.write_with_format(3, 0, "Gas", &red).unwrap();
    let accent = rust_xlsxwriter::Format::new().set_background_color(rust_xlsxwriter::Color::Theme(4, 1));
    sheet.write_blank(3, 1, &accent).unwrap();
    sheet.write_rich_string(5, 0, &[(&rust_xlsxwriter::Format::new(), "Pay "), (&red, "now")]).unwrap();
    let rule = ConditionalFormatCell::new().set_rule(ConditionalFormatCellRule::GreaterThan(100));
    sheet.add_conditional_format(1, 1, 8, 1, &rule.set_format(fill("#FFC7CE"))).unwrap();

    let shown = text("a.xlsx", &book.save_to_buffer().unwrap());
    let wanted = [
        "[yellow fill: A2:B3, A5:B5]\n",
        "[red text: A4]\n",
        "[light blue fill: B4]\n",
        "[conditional format B2:B9: if greater than 100 → light red fill]\n",
        "6: Pay [in red: now]\n",
    ];
    assert_has(&shown, &wanted);
    assert!(!shown.contains("dark blue") && !shown.contains("white"), "{shown}");
}

#[test]
fn many_coloured_rows_do_not_push_the_rows_down() {
    let grey = rust_xlsxwriter::Format::new().set_background_color("#F2F2F2");
    let green = rust_xlsxwriter::Format::new().set_background_color("#00B050");
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    for count in 1..=40 {
        sheet.write_with_format(2 * count, 0, "a", &grey).unwrap();
        sheet.write_with_format(3 * count, 1, "b", &green).unwrap();
    }
    let wanted = [
        "[light grey fill: every other row of A3:A81]\n",
        "[green fill: 40 ranges, listed after the rows]\n",
        "121:  | b\n[green fill: B4, B7, ",
    ];
    assert_has(&text("a.xlsx", &book.save_to_buffer().unwrap()), &wanted);
}

#[test]
fn a_fill_that_names_no_colour_is_black() {
    let rows = r#"<row><c><v>1</v></c></row><row><c s="3"><v>2</v></c></row>"#;
    assert_has(&handmade("", rows), &["[black fill: A2]"]);
}

#[test]
fn rules_for_input_are_given() {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write(0, 0, "State").unwrap();
    let list = DataValidation::new().allow_list_strings(&["Open", "Paid"]).unwrap();
    sheet.add_data_validation(1, 0, 8, 0, &list.set_input_message("Pick one").unwrap()).unwrap();
    let count = DataValidation::new().allow_whole_number(DataValidationRule::Between(1, 20));
    sheet.add_data_validation(1, 1, 8, 1, &count).unwrap();

    let wanted =
        ["[input rule A2:A9: list \"Open,Paid\"; prompt: Pick one]\n", "[input rule B2:B9: whole between 1 and 20]\n"];
    assert_has(&text("a.xlsx", &book.save_to_buffer().unwrap()), &wanted);
}

#[test]
fn a_currency_that_is_left_to_the_region_has_a_sign() {
    let rows = r#"<row><c s="2"><v>1250.5</v></c></row>"#;
    assert_has(&handmade("", rows), &["[¤ is a currency that the file does not name]", "1: ¤1,250.50\n"]);
}

#[test]
fn an_ods_sheet_has_its_colours_and_its_printed_header() {
    let styles = r##"<document-styles><styles><style name="Bad_20_one" display-name="Bad one">
        <table-cell-properties background-color="#ffff00"/></style></styles>
        <master-styles><master-page><header><p>Draft</p></header></master-page></master-styles></document-styles>"##;
    let content = r##"<document-content><style name="ce1" parent-style-name="Bad_20_one">
        <text-properties color="#ff0000"/></style><content-validations/><table name="S">
        <table-row><table-cell><p>Item</p></table-cell></table-row>
        <table-row><table-cell style-name="ce1"><p>Rent</p></table-cell><table-cell style-name="ce1"/></table-row>
        <conditional-format target-range-address="S.B2:S.B9"><condition apply-style-name="Bad one" value="&gt;9"/>
        </conditional-format></table></document-content>"##;
    let wanted = [
        "Printed on its pages: Draft",
        "Its input rules are not shown.",
        "[yellow fill: A2:B2]",
        "[red text: A2]",
        "[conditional format B2:B9: if >9 → yellow fill]",
    ];
    assert_has(&text("a.ods", &zipped(&[("content.xml", content), ("styles.xml", styles)])), &wanted);
}

#[test]
fn a_filled_formula_is_listed_once_and_a_placeholder_is_no_value() {
    let rows = r#"<row><c><f t="shared" si="0" ref="A1:A2">'Q1 x'!B1*2</f><v>4</v></c></row>
        <row><c><f t="shared" si="0"/><v>6</v></c></row>
        <row><c><f>'Q1 x'!B3*2</f><v>0</v></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c><c><f>A1+1</f><v/></c></row>"#;
    let wanted = ["formula A1:A3: ='Q1 x'!B1*2 (filled from A1)\n", "formula B3: =1/0\n", "3: 0 | #DIV/0! | =A1+1\n"];
    assert_has(&handmade("", rows), &wanted);

    let rows = "<row><c><v>5</v></c><c><f>A1*2</f><v>0</v></c></row>";
    assert_has(&handmade(r#"<calcPr fullCalcOnLoad="1"/>"#, rows), &["1: 5 | =A1*2\n"]);
}

#[test]
fn a_stray_cell_in_the_last_corner_takes_one_short_line() {
    let rows = r#"<row><c><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>2</v></c></row>"#;
    assert_eq!(handmade("", rows), "[sheet 1: S]\ncolumns: A | … | XFD\n1: 1\n1048576: [in column XFD] 2\n");
}

#[test]
fn runs_keep_their_meaning_and_pronunciations_stay_out() {
    let rows = r#"<row><c t="inlineStr"><is><r><t>R&amp;D 10</t></r>
        <r><rPr><vertAlign val="superscript"/></rPr><t>3</t></r><rPh><t>ten</t></rPh></is></c></row>"#;
    assert_has(&handmade("", rows), &["1: R&D 10^3\n"]);
}

#[test]
fn an_ods_sheet_reads_as_an_xlsx_sheet_does() {
    let content = r#"<document-content><table name="S">
        <table-row visibility="filter">
          <table-cell value-type="percentage" value="0.126"><annotation><creator>Sales</creator>
          <date>2030-01-01T00:00:00</date><p>Check</p></annotation><p>13%</p></table-cell>
          <table-cell value-type="date" date-value="2030-02-01"><p>01/02/30</p></table-cell>
          <table-cell formula="of:=SUM([.A1:.B1];1)" value-type="float" value="7"><p>7</p></table-cell>
        </table-row>
        <table-row number-rows-repeated="1048575"><table-cell number-columns-repeated="16384"/></table-row>
        </table></document-content>"#;
    let wanted = [
        "formula C1: =SUM(A1:B1,1)\n",
        "1 (hidden by a filter): 13% [stored 0.126] [note by Sales: Check] | 2030-02-01 | 7\n",
    ];
    assert_has(&text("a.ods", &zipped(&[("content.xml", content)])), &wanted);
}

#[test]
fn quotation_marks_in_a_csv_file_are_read_as_meant_or_reported() {
    let cases: [(&str, &[&str]); 6] = [
        ("a, b\nx, \"1,5\" \n", &["2: x | 1,5\n"]),
        ("a,b\n=\"007\",\"say \\\"hi\\\", go\"\n", &["2: 007 | say \"hi\", go\n"]),
        ("a,b\n\"Top\" hat,1\n3\" nail,2\n", &["2: \"Top\" hat | 1\n3: 3\" nail | 2\n"]),
        ("a,b\n\"x,1\ny,2\n\"z, z\",3\n", &["never closed", "row 2.", "3: y | 2\n4: z, z | 3\n"]),
        ("a,b\n\"x,1\ny,2\nz 3\",3\n", &["two stray quotation marks: row 2."]),
        ("a,b\nx,1\n\ny,1,200\nz,2\n", &["more cells than the header", "row 4."]),
    ];
    for (csv, wanted) in cases {
        assert_has(&text("a.csv", csv.as_bytes()), wanted);
    }
}

#[test]
fn a_saved_page_keeps_its_fields_and_marks() {
    let page = r#"<style>.gone { display: none } @media print { p { display: none } }</style>
        <p><input value="Ada"> <input type=checkbox checked> <input type=password value=sesame>
        <select><option>Red<option selected>Blue</select> <textarea>Call first</textarea></p>
        <p><mark>Now</mark> <s>90</s> 70, CO<sub>2</sub>, x<sup>n+1</sup> <span class=gone>draft</span></p>
        <iframe src="sums.html"></iframe><img alt="Plan" src="data:,">
        <table><tr><th>A<th>B<th>C<tr><td rowspan=0>25<td colspan=2>wide<tr><td>b<td>c</table>"#;
    let shown = text("a.html", page.as_bytes());
    let wanted = [
        "[field: Ada]",
        "[x]",
        "[selected: Blue]",
        "[field: Call first]",
        "[highlighted: Now] ~~90~~ 70, CO_2, x^(n+1) [hidden: draft]",
        "[frame, not read: sums.html]",
        "[picture: Plan]",
        "| 25 | wide |  |\n| [merged with above] | b | c |",
    ];
    assert_has(&shown, &wanted);
    assert!(!shown.contains("sesame") && !shown.contains("Red"), "{shown}");
}

#[test]
fn a_table_of_any_shape_keeps_its_cells() {
    let inner = "<table><tr><td>p<td>q<tr><td>r<td>s</table>";
    let cases: [(String, &[&str]); 6] = [
        (
            format!("<tr><th colspan=2>Top<tr><td colspan=2>{inner}<tr><th>Beta<td>two"),
            &["[table: p ¦ q / r ¦ s]", "| Beta | two |"],
        ),
        (format!("<tr><td>Menu<td>{inner}"), &["Menu", "| p | q |", "| r | s |"]),
        ("<tr><th>Due<td>15".to_owned(), &["| Due | 15 |"]),
        ("<thead><tr><th>One<tr><th>Two<tbody><tr><th>Three".to_owned(), &["One", "Two", "Three"]),
        ("<tr><th>Name<td>Ada<tr><th>Role<td><h2>Chair</h2>".to_owned(), &["| Name | Ada |", "| Role | Chair |"]),
        ("<thead><tr><td>a<th>b<tr><th>c<th>d<tbody><tr><td><pre>e</pre>".to_owned(), &["| a | b |", "| c | d |"]),
    ];
    for (rows, wanted) in cases {
        assert_has(&text("a.html", format!("<table>{rows}</table>").as_bytes()), wanted);
    }
}

#[test]
fn a_link_of_several_lines_takes_one_and_a_pronunciation_stands_apart() {
    let page = "<a href=x><div>Top</div><div>news</div></a> <code>&amp;#10;</code> <ruby>山<rt>yama</rt></ruby>";
    assert_has(&text("a.html", page.as_bytes()), &["[Top news](x)", "`&#10;`", "山(yama)"]);
}

#[test]
fn a_list_keeps_the_numbers_that_a_browser_shows() {
    let page = "<ol type=a start=2><li>pay<li value=5>go</ol><ol reversed><li>silver<li>gold</ol>";
    assert_has(&text("a.html", page.as_bytes()), &["(b) pay", "(e) go", "(2) silver", "(1) gold"]);
}

#[test]
fn a_stray_nul_byte_is_shown_and_binary_data_is_refused() {
    assert_has(&text("a.csv", b"a,b\nx,1\x002\n\0\0\0"), &["2: x | 1␀2", "NUL bytes"]);
    let options = ReadOptions { format: Format::Table, url: None, is_second_try: false };
    assert!(read(b"a\0,\0b\0\n\0", &options).unwrap_err().contains("UTF-16"));
}

#[test]
fn a_fetched_page_says_that_its_hidden_text_is_left_out() {
    let page = "<p>The ferry leaves at nine each morning.</p><p hidden>Menu</p><input><svg></svg>";
    let url = Some("https://example.com/".to_owned());
    let document = read(page.as_bytes(), &ReadOptions { format: Format::Html, url, is_second_try: false }).unwrap();
    assert_eq!(document.parts[0].text.trim(), "The ferry leaves at nine each morning.");
    assert_eq!(document.remarks, ["The page's hidden text is left out."]);
}

proptest! {
    #![proptest_config(Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_properly_quoted_cells_come_back(
        rows in prop::collection::vec(prop::collection::vec("[a中,;\" \n]{0,6}", 2), 1..5),
    ) {
        let mut csv = "sep=,\n".to_owned();
        let mut expected = Vec::new();
        for row in &rows {
            let quoted: Vec<String> = row.iter().map(|cell| format!("\"{}\"", cell.replace('"', "\"\""))).collect();
            csv.push_str(&format!("{}\r\n", quoted.join(", ")));
            expected.push(row.iter().map(|cell| cell.trim().to_owned()).collect::<Vec<_>>());
        }
        prop_assert_eq!(table_rows(&csv).unwrap(), expected);
    }
}
