//! Reading, drawing and filling in PDF files, which each test writes by hand.

use std::collections::BTreeMap;

use longhaul_documents::edit::fill_form;
use longhaul_documents::{Document, Format, ReadOptions, page_picture, read};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// `/M` is Courier, whose letters are 0.6 em wide. `/U` has a ligature for f, and `/X` does not say what its codes mean.
/// `/G` numbers its letters in its own way.
const FONTS: &str = "/F << /Subtype /Type1 /BaseFont /Helvetica >> /M << /Subtype /Type1 /BaseFont /Courier >> \
    /U << /Subtype /Type1 /BaseFont /Helvetica /Encoding << /Differences [102 /fi] >> >> \
    /G << /Subtype /TrueType /BaseFont /ABCDEF+Cut /FirstChar 33 /LastChar 35 /Widths [600 600 600] \
        /FontDescriptor << /Flags 4 /FontFile2 3 0 R >> >> \
    /C << /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts [<< /Subtype /CIDFontType0 \
        /CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> >>] >> \
    /X << /Subtype /Type0 /BaseFont /Secret /Encoding /Identity-H /DescendantFonts [<< /Subtype /CIDFontType2 >>] >>";
const WHOLE_PAGE_PICTURE: &str = "q 600 0 0 800 0 0 cm /Picture Do Q ";

fn stream(entries: &str, content: &str) -> String {
    format!("<< {entries} /Length {} >>\nstream\n{content}\nendstream", content.len())
}

/// Object 3 is a picture, the `extra` objects are numbered from 4, and every page gets the `page_entries`.
fn pdf_with(pages: &[&str], page_entries: &str, catalog_entries: &str, extra: &[&str]) -> Vec<u8> {
    let first_page = 4 + extra.len();
    let kids: Vec<String> = (0..pages.len()).map(|index| format!("{} 0 R", first_page + 2 * index)).collect();
    let mut objects = vec![
        format!("<< /Type /Catalog /Pages 2 0 R {catalog_entries} >>"),
        format!("<< /Type /Pages /Count {} /Kids [{}] >>", pages.len(), kids.join(" ")),
        stream("/Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8", "x"),
    ];
    objects.extend(extra.iter().map(|object| object.to_string()));
    // It has Hebrew letters for a, b and c.
    let hebrew = format!(
        "/H << /Subtype /Type1 /BaseFont /Courier /FirstChar 32 /LastChar 99 /Widths [{}] \
         /Encoding << /BaseEncoding /WinAnsiEncoding /Differences [97 /uni05D0 /uni05D1 /uni05D2] >> >>",
        "600 ".repeat(68)
    );
    for content in pages {
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents {} 0 R {page_entries} \
             /Resources << /Font << {FONTS} {hebrew} >> /XObject << /Picture 3 0 R /Figure 4 0 R >> >> >>",
            objects.len() + 2
        ));
        objects.push(stream("", content));
    }

    let size = objects.len() + 1;
    let mut file = "%PDF-1.7\n".to_owned();
    let mut index = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in objects.iter().enumerate() {
        index.push_str(&format!("{:010} 00000 n \n", file.len()));
        file.push_str(&format!("{} 0 obj\n{object}\nendobj\n", number + 1));
    }
    format!("{file}{index}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len()).into_bytes()
}

fn pdf(content: &str) -> Vec<u8> {
    pdf_with(&[content], "", "", &[])
}

fn document(bytes: &[u8]) -> Document {
    read(bytes, &ReadOptions { format: Format::Pdf, url: None, is_second_try: false }).unwrap()
}

fn first_page(bytes: &[u8]) -> String {
    document(bytes).parts.remove(0).text
}

fn at(x: usize, y: usize, text: &str) -> String {
    format!("BT /M 10 Tf {x} {y} Td ({text}) Tj ET ")
}

/// The columns are 100 points apart. Cells are drawn from the last to the first.
fn table(rows: &[&[&str]]) -> String {
    let mut content = String::new();
    for (row, cells) in rows.iter().enumerate().rev() {
        for (column, cell) in cells.iter().enumerate().rev() {
            content.push_str(&at(50 + 100 * column, 700 - 14 * row, cell));
        }
    }
    content
}

#[test]
fn a_credit_keeps_its_column_on_a_page_without_header_or_debit() {
    let first =
        table(&[&["Day", "Debit", "Credit", "Left"], &["1", "5.00", "", "95.00"], &["2", "", "7.00", "102.00"]]);
    let second = table(&[&["3", "", "1.00", "103.00"], &["4", "", "2.00", "105.00"]]);
    let pages = document(&pdf_with(&[&first, &second], "", "", &[])).parts;
    assert_eq!(pages[0].text, "Day | Debit | Credit | Left\n1 | 5.00 |  | 95.00\n2 |  | 7.00 | 102.00");
    assert_eq!(pages[1].text, "3 |  | 1.00 | 103.00\n4 |  | 2.00 | 105.00");
}

#[test]
fn amounts_on_the_right_stay_under_headings_on_the_left() {
    let header = table(&[&["Day", "Out", "In"]]);
    let content = header + &at(50, 686, "1") + &at(210, 686, "5.00") + &at(50, 672, "2") + &at(310, 672, "7.00");
    assert_eq!(first_page(&pdf(&content)), "Day | Out | In\n1 | 5.00 |\n2 |  | 7.00");
}

#[test]
fn close_cells_stay_apart_where_rows_have_several_lines() {
    let item = |y: usize, name: &str| at(50, y, "A") + &at(100, y, "2") + &at(116, y, name) + &at(300, y, "3.89");
    let content = item(700, "Paper") + &at(116, 686, "white") + &item(672, "Pens");
    assert_eq!(first_page(&pdf(&content)), "A | 2 | Paper | 3.89\n|  | white |\nA | 2 | Pens | 3.89");
}

#[test]
fn numbers_that_touch_are_not_glued_and_labels_get_their_values() {
    assert_eq!(first_page(&pdf(&(at(80, 700, "12") + &at(50, 700, "75.00")))), "75.00 12");
    assert_eq!(first_page(&pdf(&table(&[&["Net:", "10.00"], &["Tax:", "1.90"]]))), "Net: 10.00\nTax: 1.90");
}

#[test]
fn an_amount_keeps_its_cell_when_the_text_before_runs_into_it() {
    let header = table(&[&["Details", "Debit"]]);
    // The first overlaps the amount by a tenth of an em, and the second by two letters.
    for (left, details) in [(55, "bill of May 2016"), (54, "a much longer text")] {
        let content = header.clone() + &at(left, 686, details) + &at(150, 686, "1074935");
        assert_eq!(first_page(&pdf(&content)), format!("Details | Debit\n{details} | 1074935"));
    }
}

#[test]
fn crowded_amounts_are_parted_and_the_pieces_of_one_are_not() {
    for (first, left, second, expected) in
        [("12", 65, "1,075.00", "12 | 1,075.00"), ("12", 65, "075,00", "12 075,00"), ("12", 62, "75.00", "1275.00")]
    {
        assert_eq!(first_page(&pdf(&(at(50, 700, first) + &at(left, 700, second)))), expected);
    }
}

#[test]
fn a_number_drawn_over_another_keeps_its_digits() {
    let text = first_page(&pdf(&(at(50, 700, "100.00") + &at(50, 700, "150.00"))));
    assert!(text.contains("150.00"), "{text}");
    assert_eq!(first_page(&pdf(&at(50, 700, "100.00").repeat(2))), "100.00");
}

#[test]
fn the_only_amount_on_a_later_page_keeps_its_column() {
    let first = table(&[&["Day", "Debit", "Credit"], &["1", "5.00", ""], &["2", "", "7.00"]]);
    let second = table(&[&["3", "", "1.00"], &["4", "", "2.00"]]);
    let pages = document(&pdf_with(&[&first, &second], "", "", &[])).parts;
    assert_eq!(pages[1].text, "3 |  | 1.00\n4 |  | 2.00");
}

#[test]
fn touching_amounts_are_parted_by_their_instructions_or_by_a_rule() {
    for (first, left, second, expected) in [
        ("75.00", 80, "12", "75.00 12"),
        ("75.00", 80, "5.00", "75.00 5.00"),
        ("1,07", 74, "5.00", "1,075.00"),
        ("0.12", 74, "34", "0.1234"),
    ] {
        assert_eq!(first_page(&pdf(&(at(50, 700, first) + &at(left, 700, second)))), expected);
    }
    let ruled = at(50, 700, "12") + &at(62, 700, "340") + "62 695 m 62 712 l S";
    assert_eq!(first_page(&pdf(&ruled)), "12 | 340");
}

#[test]
fn a_number_that_crowds_the_next_cell_keeps_its_column_also_on_the_next_page() {
    // As in a printed spreadsheet, each amount ends 2 points before its status starts.
    let row = |y: usize, item: &str, amount: &str, status: &str| {
        at(50, y, item) + &at(248 - 6 * amount.len(), y, amount) + &at(250, y, status)
    };
    let body =
        row(686, "Rent", "1200.50", "Paid") + &row(672, "Gas", "80.25", "2nd notice") + &row(658, "Tea", "9", "");
    let cells = "Rent | 1200.50 | Paid\nGas | 80.25 | 2nd notice\nTea | 9 |";
    let left_aligned = at(50, 700, "Item") + &at(170, 700, "Amount") + &at(250, 700, "Status");
    for heading in [left_aligned, row(700, "Item", "Amount", "Status")] {
        let pages = document(&pdf_with(&[&(heading + &body), &body], "", "", &[])).parts;
        assert_eq!(pages[0].text, format!("Item | Amount | Status\n{cells}"));
        assert_eq!(pages[1].text, cells);
    }

    // No heading starts above a unit.
    let units =
        at(50, 700, "Item") + &at(230, 700, "Amount") + &row(686, "Rent", "900", "EUR") + &row(672, "Gas", "80", "EUR");
    assert_eq!(first_page(&pdf(&units)), "Item | Amount\nRent | 900 EUR\nGas | 80 EUR");
}

#[test]
fn a_total_far_below_its_table_keeps_its_column() {
    let rows: [&[&str]; 3] = [
        &["Day", "Text", "Debit", "Credit", "Left"],
        &["1", "Rent", "5.00", "", "95.00"],
        &["2", "Pay", "", "7.00", "102.00"],
    ];
    let content = table(&rows) + &at(50, 400, "Total:") + &at(350, 400, "7.00") + &at(250, 200, "5.00");
    let text = first_page(&pdf(&(content + &at(350, 20, "1"))));
    assert!(text.ends_with("\nTotal: |  |  | 7.00 |\n|  | 5.00 |  |\n1"), "{text}");
}

#[test]
fn text_that_does_not_show_is_set_apart() {
    let old = at(50, 700, "900");
    let new = at(50, 700, "450");
    let label = at(50, 650, "Due");
    let cover = "q 1 g 45 695 60 15 re f Q ";
    for (content, expected) in [
        (format!("{old}{cover}{new}"), "450\n[painted over: 900]"),
        (format!("{old}{cover}{old}"), "900"),
        (format!("{old}q 0 0 9 9 re W n {cover}Q"), "900"),
        (format!("{label}1 g {old}"), "Due\n[invisible: 900]"),
        (format!("{label}3 Tr {old}"), "Due\n[invisible: 900]"),
        (format!("45 695 60 15 re f 1 g {old}"), "900"),
        (format!("{old}58.3 690 1.4 30 re f"), "900"),
        (format!("{label}45 695 60 15 re f {old}"), "Due\n[invisible: 900]"),
        (format!("{label}0 0 0 1 k 45 695 60 15 re f 0 0 0 rg {old}"), "Due\n[invisible: 900]"),
        (format!("45 695 60 15 re f {cover}{old}"), "900"),
        (format!("{label}0 0 300 690 re W n {old}"), "Due\n[cut off: 900]"),
        (format!("0 0 56 800 re W n {old}"), "900"),
    ] {
        assert_eq!(first_page(&pdf(&content)), expected, "{content}");
    }
}

#[test]
fn a_bullet_comes_once_where_its_line_is_covered_and_drawn_again() {
    let item = at(50, 700, "\\267") + &at(62, 700, "Item");
    let content = format!("{item}{}q 1 g 60 695 40 15 re f Q {item}", at(50, 650, "Due"));
    assert_eq!(first_page(&pdf(&content)), "• Item\nDue");
}

#[test]
fn hidden_fields_and_comments_are_told_of_if_they_hold_something() {
    let annotations = "/Annots [<< /Subtype /Widget /F 2 /FT /Tx /T (margin) /V (40) >> \
        << /Subtype /Widget /F 2 /FT /Tx /T (spare) >> << /Subtype /Text /F 32 /T (Sales) /Contents (Too high) >>]";
    let text = first_page(&pdf_with(&[&at(50, 700, "Offer")], annotations, "", &[]));
    assert_eq!(text, "Offer\n[hidden: [field margin: 40]]\n[hidden comment by Sales: Too high]");
}

#[test]
fn letters_that_a_font_does_not_name_are_warned_of() {
    let label = at(50, 700, "The amount that is due");
    let unknown = first_page(&pdf(&format!("{label}BT /X 10 Tf 50 650 Td <0011> Tj ET")));
    assert!(unknown.contains("stands for a letter or sign that its font does not name"), "{unknown}");
    let guessed = first_page(&pdf(&format!("{label}BT /G 10 Tf 50 650 Td (!#) Tj ET")));
    assert!(guessed.contains("words and numbers may be wrong"), "{guessed}");
}

#[test]
fn a_long_stamp_in_the_margin_does_not_pass_for_the_words_of_a_scan() {
    let stamp: String = (1..5).map(|line| at(20, 12 * line, &"archived ".repeat(9))).collect();
    assert!(document(&pdf(&format!("{WHOLE_PAGE_PICTURE}{stamp}"))).parts[0].is_scan);
}

#[test]
fn columns_of_prose_are_read_in_turn_even_if_drawn_across() {
    let line = |side: &str, number: usize| format!("these words are on the {side} in line {number}");
    let mut content = String::new();
    for number in 0..8 {
        content.push_str(&at(40, 700 - 12 * number, &line("west", number)));
        content.push_str(&at(300, 700 - 12 * number, &line("east", number)));
    }
    let west = (0..8).map(|number| line("west", number));
    let lines: Vec<String> = west.chain((0..8).map(|number| line("east", number))).collect();
    assert_eq!(first_page(&pdf(&content)), lines.join("\n"));
}

#[test]
fn text_is_read_as_it_looks() {
    for (content, expected) in [
        ("/F 10 Tf (Bold) Tj 0.3 0 Td (Bold) Tj", "Bold"),
        ("/F 10 Tf 3 Tc (SPACED 2030) Tj", "SPACED 2030"),
        ("/F 10 Tf [(W) -250 (I) -250 (D) -250 (E)] TJ", "WIDE"),
        ("/F 10 Tf [(k) 20 (erned) -280 (words)] TJ", "kerned words"),
        ("/F 10 Tf (10) Tj /F 7 Tf 4 Ts (2) Tj /F 10 Tf 0 Ts ( H) Tj /F 7 Tf -2 Ts (2) Tj", "10^2 H2"),
        ("/U 10 Tf (fne) Tj", "fine"),
        ("/C 10 Tf <53D17968> Tj", "发票"),
        ("/H 10 Tf (2030-01-30 cba 1,250.50 bca) Tj", "אגב 1,250.50 אבג 2030-01-30"),
        ("/F 10 Tf /Span << /ActualText (right) >> BDC (wrong) Tj EMC", "right"),
        ("/F 10 Tf 0 1 -1 0 300 300 Tm (up the page) Tj 0 -12 Td (and on) Tj", "up the page\nand on"),
    ] {
        assert_eq!(first_page(&pdf(&format!("BT 50 700 Td {content} ET"))), expected);
    }
    let turned = pdf_with(&[&table(&[&["a", "b"], &["", "c"]])], "/Rotate 90", "", &[]);
    assert_eq!(first_page(&turned), "a | b\n| c");
}

#[test]
fn scans_are_known_as_such() {
    let stamped = WHOLE_PAGE_PICTURE.to_owned() + &at(50, 20, "Scanned by a phone");
    let recognised = format!("{WHOLE_PAGE_PICTURE} 3 Tr {}", at(50, 700, "Hidden words"));
    let undecodable = "BT /X 10 Tf 50 700 Td <001100120013> Tj ET";
    let with_logo = format!("q 50 0 0 50 0 0 cm /Picture Do Q {}", at(50, 700, "A letter"));
    let read = document(&pdf_with(&[&stamped, &recognised, undecodable, &with_logo, ""], "", "", &[]));
    assert_eq!(read.parts.iter().map(|part| part.is_scan).collect::<Vec<_>>(), [true, false, true, false, false]);
    assert_eq!(read.parts[1].text, "Hidden words");
    assert_eq!(read.parts[3].text, "A letter\n[1 picture, not read]");
    let remarks = read.remarks.join("\n");
    assert!(remarks.contains("Page 2: a scan with text that was recognised earlier"), "{remarks}");
    assert!(remarks.contains("Page 5: blank"), "{remarks}");
}

#[test]
fn text_beyond_the_edge_does_not_pass_for_the_words_of_a_scan() {
    let content = at(50, 900, "A label") + WHOLE_PAGE_PICTURE;
    assert!(document(&pdf(&content)).parts[0].is_scan);
}

#[test]
fn what_lies_on_a_page_or_is_attached_is_said() {
    let annotations = "/Annots [\
        << /Subtype /StrikeOut /Rect [73 697 99 709] /T (Ann) /Contents (Too much) >> \
        << /Subtype /FreeText /Rect [50 600 200 620] /Contents (Refused) >> \
        << /Subtype /Link /Rect [49 697 69 709] /A << /URI (https://example.com/pay) >> >>]";
    let catalog = "/Names << /EmbeddedFiles << /Names [(a) << /F (bill.xml) >>] >> >> /AcroForm << /XFA [] >>";
    let text = document(&pdf_with(&[&at(50, 700, "Pay 3000")], annotations, catalog, &[])).text(1);
    for expected in [
        "Pay 3000\n[typed on: Refused]",
        "[struck out by Ann (\"3000\"): Too much]",
        "[link (\"Pay\"): https://example.com/pay]",
        "not read: bill.xml",
        "XFA",
    ] {
        assert!(text.contains(expected), "{expected} is not in {text}");
    }
}

#[test]
fn damaged_files_give_what_they_can() {
    let whole = String::from_utf8(pdf(&at(50, 700, "Still here"))).unwrap();
    assert_eq!(first_page(whole.split("xref").next().unwrap().as_bytes()), "Still here");

    let draws_itself = stream("/Subtype /Form /BBox [0 0 9 9]", "/Figure Do");
    let read = document(&pdf_with(&[&(at(50, 700, "Still here") + "/Figure Do")], "", "", &[&draws_itself]));
    assert_eq!(read.parts[0].text, "Still here");
    assert!(read.remarks[0].contains("text may be missing"));
}

#[test]
fn a_page_is_drawn_with_its_long_side_at_2000_pixels() {
    let file = pdf(&at(50, 700, "Look"));
    let size = imagesize::blob_size(&page_picture(&file, 1).unwrap()).unwrap();
    assert_eq!([size.width, size.height], [1500, 2000]);
    assert_eq!(page_picture(&file, 2).unwrap_err(), "has no page 2: it has 1 page");
}

fn form() -> Vec<u8> {
    let radio = |state: &str, x: usize| {
        format!("<< /Subtype /Widget /Parent 7 0 R /Rect [{x} 598 {} 610] /AP << /N << /{state} 3 0 R >> >> >>", x + 12)
    };
    let objects = [
        "<< /Subtype /Widget /FT /Tx /T (name) /MaxLen 9 /Rect [150 696 300 712] >>",
        "<< /Subtype /Widget /FT /Btn /T (paid) /Rect [150 668 162 680] >>",
        "<< /Subtype /Widget /FT /Ch /T (land) /Opt [[(fr) (France)] (Peru)] /Rect [150 636 300 652] >>",
        "<< /FT /Btn /Ff 32768 /T (size) /Kids [8 0 R 9 0 R] >>",
        &radio("S", 150),
        &radio("L", 250),
    ];
    let catalog = "/AcroForm << /Fields [4 0 R 5 0 R 6 0 R 7 0 R] >>";
    pdf_with(&[&at(50, 700, "Name:")], "/Annots [4 0 R 5 0 R 6 0 R 8 0 R 9 0 R]", catalog, &objects)
}

fn fill(file: &[u8], values: &[(&str, &str)]) -> Result<Vec<u8>, String> {
    let values: BTreeMap<String, String> =
        values.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    fill_form(file, &values)
}

#[test]
fn a_form_is_filled_in_by_adding_to_its_end() {
    let blank = form();
    assert!(first_page(&blank).starts_with("Name: [field name: ]"));
    let filled = fill(&blank, &[("name", "李 (Zoë)"), ("paid", "yes"), ("land", "france"), ("size", "L")]).unwrap();
    assert!(filled.starts_with(&blank));
    assert!(String::from_utf8_lossy(&filled).contains("<674E> Tj"));
    let text = first_page(&filled);
    for expected in
        ["Name: [field name: 李 (Zoë)]", "paid: ☒]", "land: France (choices: France; Peru)]", "☐ S]", "☒ L]"]
    {
        assert!(text.contains(expected), "{expected} is not in {text}");
    }

    let again = fill(&filled, &[("name", "Ελένη"), ("paid", "no")]).unwrap();
    assert!(String::from_utf8_lossy(&again).contains("/NeedAppearances true"));
    let text = first_page(&again);
    assert!(text.contains("name: Ελένη]") && text.contains("paid: ☐]") && text.contains("☒ L]"), "{text}");
}

#[test]
fn the_viewer_is_asked_to_draw_only_while_a_value_needs_it() {
    let added = |file: &[u8], values: &[(&str, &str)]| {
        String::from_utf8_lossy(&fill(file, values).unwrap()[file.len()..]).into_owned()
    };
    let greek = fill(&form(), &[("name", "Ελένη"), ("land", "Peru")]).unwrap();
    assert!(added(&greek, &[("paid", "yes")]).contains("/NeedAppearances true"));

    let latin = added(&greek, &[("name", "Helen")]);
    assert!(latin.contains("/NeedAppearances false"), "{latin}");
    assert!(latin.contains("<50657275> Tj"), "Peru is not drawn in {latin}");
}

#[test]
fn a_wrong_field_or_value_gets_the_right_ones() {
    for (name, value, expected) in [
        ("nmae", "x", r#"Its fields are: "land", "name", "paid", "size""#),
        ("name", "much too long", "at most 9 characters"),
        ("land", "Chile", r#"one of: "France", "Peru""#),
        ("size", "M", r#"one of: "S", "L""#),
        ("paid", "maybe", r#""yes" or "no""#),
    ] {
        let problem = fill(&form(), &[(name, value)]).unwrap_err();
        assert!(problem.contains(expected), "{problem}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_amount_stays_in_its_cell(amounts in prop::collection::vec(prop::option::of(1..999_999_u32), 3..30)) {
        let mut rows = vec![["Row", "First", "Second", "Third"].map(String::from).to_vec()];
        for three in amounts.as_chunks::<3>().0 {
            let cells = three.iter().map(|amount| amount.map_or(String::new(), |amount| format!("{amount}.00")));
            rows.push(["item".to_owned()].into_iter().chain(cells).collect());
        }
        let cells: Vec<Vec<&str>> = rows.iter().map(|row| row.iter().map(String::as_str).collect()).collect();
        let text = first_page(&pdf(&table(&cells.iter().map(Vec::as_slice).collect::<Vec<_>>())));
        prop_assert_eq!(text.lines().count(), rows.len());
        for (line, row) in text.lines().zip(&rows) {
            let mut found: Vec<&str> = line.split('|').map(str::trim).collect();
            found.resize(row.len(), "");
            prop_assert_eq!(found.join(","), row.join(","));
        }
    }
}
