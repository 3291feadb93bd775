//! Reading Word files and decks, from packages that are built here.

use std::io::{Cursor, Write};

use longhaul_documents::{Document, Format, ReadOptions, read};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// A part that the main part links to: the link's kind, the part's name, which is also the link's id, and its XML.
type Linked<'a> = (&'a str, &'a str, String);

/// The readers go by local names, so only `r:` has to be declared.
fn root(name: &str, content: &str) -> String {
    format!(r#"<{name} xmlns:r="{LINKS}">{content}</{name}>"#)
}

/// Each link is a kind and a target.
fn links(targets: &[(&str, &str)]) -> String {
    let mut content = String::new();
    for (kind, target) in targets {
        let link = format!(r#"Id="{target}" Type="{LINKS}/{kind}" Target="{target}""#);
        content.push_str(&format!("<Relationship {link}/>"));
    }
    root("Relationships", &content)
}

fn open(format: Format, main: String, parts: &[Linked<'_>]) -> Document {
    let targets: Vec<(&str, &str)> = parts.iter().map(|(kind, name, _)| (*kind, *name)).collect();
    let mut files = vec![
        ("_rels/.rels", links(&[("officeDocument", "main.xml")])),
        ("_rels/main.xml.rels", links(&targets)),
        ("main.xml", main),
    ];
    for (_, name, content) in parts {
        files.push((*name, content.clone()));
    }
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    let bytes = archive.finish().unwrap().into_inner();
    read(&bytes, &ReadOptions { format, url: None, is_second_try: false }).unwrap()
}

fn word(body: &str, parts: &[Linked<'_>]) -> Document {
    open(Format::Words, root("document", &format!("<body>{body}</body>")), parts)
}

/// Those that are not empty.
fn lines(document: &Document) -> Vec<&str> {
    document.parts.iter().flat_map(|part| part.text.lines()).filter(|line| !line.is_empty()).collect()
}

fn run(text: &str) -> String {
    styled("", text)
}

fn styled(properties: &str, text: &str) -> String {
    format!("<r><rPr>{properties}</rPr><t>{text}</t></r>")
}

fn paragraph(properties: &str, text: &str) -> String {
    format!("<p><pPr>{properties}</pPr>{}</p>", run(text))
}

fn item(list: usize, level: usize) -> String {
    paragraph(&format!(r#"<numPr><ilvl val="{level}"/><numId val="{list}"/></numPr>"#), "x")
}

fn level(index: usize, format: &str, pattern: &str, more: &str) -> String {
    format!(r#"<lvl ilvl="{index}"><start val="1"/><numFmt val="{format}"/><lvlText val="{pattern}"/>{more}</lvl>"#)
}

/// Lists 1 and 2 with these levels. The second has the `overrides`.
fn numbering(levels: &str, overrides: &str) -> Linked<'static> {
    let lists = format!(
        r#"<abstractNum abstractNumId="0">{levels}</abstractNum>
        <num numId="1"><abstractNumId val="0"/></num><num numId="2"><abstractNumId val="0"/>{overrides}</num>"#
    );
    ("numbering", "numbering.xml", root("numbering", &lists))
}

fn cell(properties: &str, text: &str) -> String {
    format!("<tc><tcPr>{properties}</tcPr>{}</tc>", paragraph("", text))
}

#[test]
fn clauses_count_on_across_other_paragraphs_and_restart_where_their_list_says() {
    let levels = [
        level(0, "upperRoman", "%1.", ""),
        level(1, "decimal", "%1.%2", "<isLgl/>"),
        level(2, "lowerLetter", "(%3)", r#"<lvlRestart val="1"/>"#),
    ];
    let restart = r#"<lvlOverride ilvl="0"><startOverride val="9"/></lvlOverride>"#;
    let first = [item(1, 0), item(1, 1), item(1, 2), item(0, 0), item(1, 1), item(1, 2)].concat();
    let second = [item(1, 0), item(1, 2), item(2, 0), item(2, 0)].concat();
    let document = word(&format!("{first}{second}"), &[numbering(&levels.concat(), restart)]);
    let expected = ["I. x", "  1.1 x", "    (a) x", "x", "  1.2 x", "    (b) x", "II. x", "    (a) x", "IX. x", "X. x"];
    assert_eq!(lines(&document), expected);
}

#[test]
fn numbers_are_written_in_their_format() {
    let cases = [
        ("chineseCountingThousand", 12, "十二"),
        ("chineseCountingThousand", 1005, "一千零五"),
        ("chineseLegalSimplified", 21, "贰拾壹"),
        ("japaneseCounting", 110, "百十"),
        ("upperLetter", 28, "BB"),
        ("lowerRoman", 1994, "mcmxciv"),
        ("ordinal", 112, "112th"),
        ("decimalZero", 7, "07"),
        ("decimalEnclosedCircle", 3, "③"),
        ("thaiLetters", 3, "3"),
    ];
    for (format, start, expected) in cases {
        let restart = format!(r#"<lvlOverride ilvl="0"><startOverride val="{start}"/></lvlOverride>"#);
        let document = word(&item(2, 0), &[numbering(&level(0, format, "%1", ""), &restart)]);
        assert_eq!(lines(&document), [format!("{expected} x")]);
        assert_eq!(document.remarks.is_empty(), format != "thaiLetters");
    }
}

#[test]
fn a_heading_is_known_by_its_style_s_name_or_level_and_has_its_style_s_number() {
    let styles = r#"<style styleId="a1"><name val="heading 1"/><pPr><numPr><numId val="1"/></numPr></pPr></style>
        <style styleId="own"><basedOn val="a1"/></style><style styleId="loop"><basedOn val="loop"/></style>"#;
    let body = [
        paragraph(r#"<pStyle val="a1"/>"#, "总则"),
        paragraph(r#"<pStyle val="loop"/>"#, "# of days"),
        paragraph(r#"<pStyle val="own"/>"#, "付款"),
        paragraph(r#"<outlineLvl val="1"/>"#, "期限"),
    ];
    let chapters = numbering(&level(0, "chineseCounting", "第%1章", r#"<pStyle val="a1"/>"#), "");
    let document = word(&body.concat(), &[("styles", "styles.xml", root("styles", styles)), chapters]);
    assert_eq!(lines(&document), ["# 第一章 总则", "\\# of days", "# 第二章 付款", "## 期限"]);
    assert_eq!(document.parts[1].label, "section 2: 第二章 付款");
}

#[test]
fn merged_nested_and_deleted_cells_keep_their_columns() {
    let nested = format!("<tc><tbl><tr>{}{}</tr></tbl></tc>", cell("", "a"), cell("", "b|c"));
    let rows = [
        [cell(r#"<vMerge val="restart"/>"#, "Rent"), cell(r#"<vMerge val="restart"/>"#, "80"), cell("", "1")].concat(),
        [cell("<vMerge/>", ""), cell("<vMerge/>", ""), nested].concat(),
        format!(r#"<trPr><gridBefore val="1"/><del/></trPr><sdt><sdtContent>{}</sdtContent></sdt>"#, cell("", "5")),
    ];
    let document = word(&format!("<tbl><tr>{}</tr></tbl>", rows.join("</tr><tr>")), &[]);
    let expected = [
        "| Rent | 80 | 1 |",
        "|---|---|---|",
        "| Rent | [merged with above] | [table: a ¦ b\\|c] |",
        "|  | [deleted: 5] |  |",
    ];
    assert_eq!(lines(&document), expected);
}

#[test]
fn what_changes_the_meaning_of_text_is_marked() {
    let field = |data: &str, code: &str, result: &str| {
        format!(
            r#"<r><fldChar fldCharType="begin">{data}</fldChar><instrText>{code}</instrText>
            <fldChar fldCharType="separate"/></r>{result}<r><fldChar fldCharType="end"/></r>"#
        )
    };
    let choices = r#"<ffData><ddList><result val="1"/><listEntry val="No"/><listEntry val="Yes"/></ddList></ffData>"#;
    let fraction = format!("<f><num>{}</num><den><rad><deg/><e>{}</e></rad></den></f>", run("1"), run("x"));
    let cases = [
        (format!("{}{}", run("10"), styled(r#"<vertAlign val="superscript"/>"#, "6")), "10^{6}"),
        (format!("{}{}{}", styled("<b/>", "a"), styled("<b/>", "b "), styled(r#"<b val="0"/>"#, "c")), "**ab** c"),
        (format!("{}{}", styled("<strike/>", "old"), styled("<vanish/>", "draft")), "~~old~~[hidden: draft]"),
        (
            format!(r#"<del author="A"><r><delText>4</delText></r></del><ins>{}</ins>"#, run("9")),
            "[deleted by A: 4][inserted: 9]",
        ),
        (format!("<moveFrom>{0}</moveFrom><moveTo>{0}</moveTo>", run("x")), "[moved away: x][moved here: x]"),
        (styled(r#"<highlight val="yellow"/>"#, "Check"), "[highlighted yellow: Check]"),
        (styled(r#"<color val="FF0000"/>"#, "Late"), "[in red: Late]"),
        (styled(r#"<color val="1F3A5F"/><shd fill="F2F2F2"/><highlight val="none"/>"#, "Plain"), "Plain"),
        (styled(r#"<rFonts ascii="Wingdings 2"/>"#, "R£"), "☑☐"),
        (
            r#"<r><sym font="Symbol" char="F06D"/><sym font="Webdings" char="F021"/></r>"#.to_owned(),
            "μ[symbol: Webdings 21]",
        ),
        (
            format!("<sdt><sdtPr><showingPlcHdr/></sdtPr><sdtContent>{}</sdtContent></sdt>", run("Name")),
            "[placeholder: Name]",
        ),
        (field("<ffData><checkBox><checked/></checkBox></ffData>", "FORMCHECKBOX", ""), "☒"),
        (field(choices, "FORMDROPDOWN", ""), "Yes"),
        (field("", r#" HYPERLINK "https://a.example/" "#, &run("here")), "[here](https://a.example/)"),
        (r#"<fldSimple instr=" MERGEFIELD Town "/>"#.to_owned(), "[field: MERGEFIELD Town]"),
        ("<oMath><r><t>a</t></r></oMath>".repeat(2), "$a$ $a$"),
        (format!("<oMath>{fraction}</oMath>"), "$\\frac{1}{\\sqrt{x}}$"),
        (r#"<r><drawing><docPr descr="A map"/><pic/></drawing></r>"#.to_owned(), "[picture: A map]"),
        (
            r#"<r><object><OLEObject ProgID="Excel.Sheet.12"/></object></r>"#.to_owned(),
            "[embedded object, not read: Excel.Sheet.12]",
        ),
    ];
    for (content, expected) in cases {
        let document = word(&format!("<p>{content}</p>"), &[]);
        assert_eq!(lines(&document), [expected]);
        let is_changed = content.contains("<del ") || content.contains("<moveFrom>");
        assert_eq!(document.remarks.concat().contains("tracked changes"), is_changed, "{content}");
    }
}

#[test]
fn comments_notes_text_boxes_and_headers_come_once_and_in_their_places() {
    let text_box = format!("<drawing><txbxContent>{}</txbxContent></drawing>", paragraph("", "Boxed"));
    let section = r#"<sectPr><headerReference type="default" r:id="header.xml"/></sectPr>"#;
    let body = format!(
        r#"<p><commentRangeStart id="4"/>{}<commentRangeEnd id="4"/><r><commentReference id="4"/></r></p>
        <p><pPr>{section}</pPr>{}<r><footnoteReference id="7"/>
        <AlternateContent><Choice Requires="wps">{text_box}</Choice><Fallback>{text_box}</Fallback></AlternateContent>
        </r></p>{}{section}"#,
        run("900"),
        run("Due"),
        paragraph("", "End"),
    );
    let comment = format!(r#"<comment id="4" author="A">{}</comment>"#, paragraph("", "High"));
    let note = format!(r#"<footnote id="7">{}</footnote>"#, paragraph("", "In May"));
    let parts = [
        ("comments", "comments.xml", root("comments", &comment)),
        ("footnotes", "footnotes.xml", root("footnotes", &note)),
        ("header", "header.xml", root("hdr", &paragraph("", "Draft"))),
        ("endnotes", "endnotes.xml", "<cut".to_owned()),
    ];
    let document = word(&body, &parts);
    let expected = [
        "900 [comment by A on \"900\": High]",
        "Due[^1]",
        "[text box: Boxed]",
        "[^1]: In May",
        "End",
        "[header: Draft]",
    ];
    assert_eq!(lines(&document), expected);
    assert!(document.remarks.concat().contains("endnotes.xml is damaged"), "{:?}", document.remarks);
}

#[test]
fn a_chart_gives_its_values_and_smart_art_its_outline() {
    let chart = r#"<chart><title><tx><rich><p><r><t>Sales</t></r></p></rich></tx></title><plotArea><barChart><ser>
        <tx><v>North</v></tx><cat><pt idx="0"><v>Q1</v></pt><pt idx="1"><v>Q2</v></pt></cat>
        <val><pt idx="1"><v>4.4000000000000004</v></pt></val></ser></barChart></plotArea></chart>"#;
    let diagram = format!(
        r#"<ptLst><pt modelId="2"><t>{}</t></pt><pt modelId="1"><t>{}</t></pt><pt modelId="0" type="doc"/></ptLst>
        <cxnLst><cxn srcId="0" destId="1"/><cxn srcId="1" destId="2"/><cxn srcId="2" destId="1"/></cxnLst>"#,
        paragraph("", "Team"),
        paragraph("", "Board"),
    );
    let body = r#"<p><r><drawing><chart r:id="c.xml"/></drawing><drawing><relIds r:dm="d.xml"/></drawing></r></p>"#;
    let parts = [("chart", "c.xml", root("chartSpace", chart)), ("diagramData", "d.xml", root("dataModel", &diagram))];
    let expected = "[chart (bar):\nTitle: Sales\n|  | North |\n|---|---|\n| Q1 |  |\n| Q2 | 4.4 |\n]\n\n\
        [SmartArt:\n- Board\n  - Team\n]\n";
    assert_eq!(word(body, &parts).parts[0].text, expected);
}

#[test]
fn a_cell_in_a_traffic_light_s_colour_says_so_unless_it_is_a_heading() {
    let green = r#"<shd fill="00B050"/>"#;
    let table = format!("<tbl><tr>{}</tr><tr>{}</tr></tbl>", cell(green, "State"), cell(green, ""));
    assert_eq!(lines(&word(&table, &[])), ["| State |", "|---|", "| [green fill] |"]);
}

#[test]
fn a_slide_s_groups_and_charts_have_their_descriptions() {
    let step = shape("", [0, 0, 1], &paragraph("", "Order"));
    let group = format!(r#"<grpSp><nvGrpSpPr><cNvPr descr="The process"/></nvGrpSpPr>{step}</grpSp>"#);
    let chart = r#"<graphicFrame><nvGraphicFramePr><cNvPr descr="Sales rose"/></nvGraphicFramePr>
        <graphic><graphicData><chart/></graphicData></graphic></graphicFrame>"#;
    let text = deck(&["s.xml"], &[("slide", "s.xml", page(&format!("{group}{chart}")))]).text(1);
    assert!(text.contains("Order [description: The process]") && text.contains("[description: Sales rose]"), "{text}");
}

#[test]
fn what_is_nested_too_deep_is_said_to_be_left_out() {
    let deep = format!("{}{}{}", "<customXml>".repeat(65), paragraph("", "deep"), "</customXml>".repeat(65));
    let document = word(&format!("{}{deep}", paragraph("", "top")), &[]);
    assert_eq!(lines(&document), ["top"]);
    assert!(document.remarks.concat().contains("deep is left out"), "{:?}", document.remarks);
}

/// `left`, `top` and `height` are in inches.
fn shape(placeholder: &str, [left, top, height]: [i64; 3], paragraphs: &str) -> String {
    let frame = format!(r#"<off x="{}" y="{}"/><ext cy="{}"/>"#, left * 914_400, top * 914_400, height * 914_400);
    let properties = format!("<nvSpPr><nvPr>{placeholder}</nvPr></nvSpPr><spPr><xfrm>{frame}</xfrm></spPr>");
    format!("<sp>{properties}<txBody>{paragraphs}</txBody></sp>")
}

fn page(shapes: &str) -> String {
    root("sld", &format!("<cSld><spTree>{shapes}</spTree></cSld>"))
}

fn deck(order: &[&str], parts: &[Linked<'_>]) -> Document {
    let slides: Vec<String> = order.iter().map(|name| format!(r#"<sldId id="256" r:id="{name}"/>"#)).collect();
    open(Format::Slides, root("presentation", &format!("<sldIdLst>{}</sldIdLst>", slides.concat())), parts)
}

#[test]
fn slides_come_in_the_order_of_the_show_and_shapes_in_reading_order() {
    let shapes = [
        shape("", [5, 2, 3], &paragraph("", "Slow")),
        shape("", [5, 1, 1], &paragraph("", "Against")),
        shape("", [0, 2, 3], &paragraph("", "Cheap")),
        shape("", [0, 1, 1], &paragraph("", "For")),
        shape(r#"<ph type="title"/>"#, [0, 6, 1], &paragraph("", "Rail")),
    ];
    let hidden = page(&shape("", [0, 0, 1], &paragraph("", "Old"))).replacen("<sld ", r#"<sld show="0" "#, 1);
    let parts = [("slide", "a.xml", hidden), ("slide", "b.xml", page(&shapes.concat()))];
    let document = deck(&["b.xml", "lost.xml", "a.xml"], &parts);
    let expected = ["# Rail", "For", "Cheap", "Against", "Slow", "[not read: the slide is damaged]", "Old"];
    assert_eq!(lines(&document), expected);
    assert_eq!(document.parts[2].label, "slide 3 (hidden)");
}

#[test]
fn a_slide_has_its_layout_s_bullets_and_its_table_notes_and_comments() {
    let numbered = format!(r#"<p><pPr lvl="1"><buAutoNum type="alphaLcParenR" startAt="2"/></pPr>{}</p>"#, run("x"));
    let list = shape(r#"<ph idx="1"/>"#, [0, 1, 1], &format!("{}{numbered}{numbered}", paragraph("", "Steps")));
    let table = format!(
        r#"<graphicFrame><xfrm><off x="0" y="4000000"/></xfrm><graphic><graphicData><tbl><tr>
        <tc gridSpan="2"><txBody>{}</txBody></tc><tc hMerge="1"/><tc><txBody>{}</txBody></tc>
        </tr></tbl></graphicData></graphic></graphicFrame>"#,
        paragraph("", "Fee"),
        paragraph("", "700"),
    );
    let bullets = r#"<lstStyle><lvl1pPr><buChar char="•"/></lvl1pPr></lstStyle>"#;
    let layout = [shape(r#"<ph idx="1"/>"#, [0, 1, 1], bullets), shape("", [0, 7, 1], &paragraph("", "Internal"))];
    let slide_links = links(&[("slideLayout", "l.xml"), ("notesSlide", "n.xml"), ("comments", "c.xml")]);
    let parts = [
        ("slide", "s.xml", page(&format!("{table}{list}"))),
        ("other", "_rels/s.xml.rels", slide_links),
        ("other", "l.xml", page(&layout.concat())),
        ("other", "n.xml", page(&shape(r#"<ph type="body"/>"#, [0, 0, 1], &paragraph("", "Pause")))),
        ("other", "c.xml", root("cmLst", r#"<cm authorId="0"><text>Why?</text></cm>"#)),
        ("commentAuthors", "a.xml", root("cmAuthorLst", r#"<cmAuthor id="0" name="A"/>"#)),
    ];
    let document = deck(&["s.xml"], &parts);
    let expected =
        ["- Steps", "  b) x", "  c) x", "| Fee |  | 700 |", "|---|---|---|", "[notes: Pause]", "[comment by A: Why?]"];
    assert_eq!(lines(&document), expected);
    assert_eq!(document.remarks, ["The slides' layouts add this text: Internal"]);
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_value_stays_under_its_column(
        rows in prop::collection::vec((0_usize..3, prop::collection::vec(1_usize..4, 1..4)), 1..6),
    ) {
        let header: Vec<String> = (0..12_usize).map(|column| cell("", &column.to_string())).collect();
        let mut table = format!("<tr>{}</tr>", header.concat());
        for (skipped, spans) in &rows {
            table.push_str(&format!(r#"<tr><trPr><gridBefore val="{skipped}"/></trPr>"#));
            let mut column = *skipped;
            for span in spans {
                table.push_str(&cell(&format!(r#"<gridSpan val="{span}"/>"#), &column.to_string()));
                column += span;
            }
            table.push_str("</tr>");
        }

        let document = word(&format!("<tbl>{table}</tbl>"), &[]);
        let shown = lines(&document);
        prop_assert_eq!(shown.len(), rows.len() + 2);
        for (line, (_, spans)) in shown[2..].iter().zip(&rows) {
            let cells = line.split('|').skip(1).map(str::trim).enumerate();
            let filled: Vec<(usize, &str)> = cells.filter(|(_, text)| !text.is_empty()).collect();
            prop_assert_eq!(filled.len(), spans.len());
            for (column, text) in filled {
                prop_assert_eq!(column.to_string(), text);
            }
        }
    }
}
