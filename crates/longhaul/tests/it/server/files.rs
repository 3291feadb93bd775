//! Uploading, downloading and previewing a workspace's files.

use longhaul_testkit::{call, say};
use serde_json::json;

use crate::support::*;

#[test]
fn files_go_up_and_come_down_with_their_names_and_bytes() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    let path = "/api/files/content?path=附件/季度 \"报告\".txt";
    let gbk = encoding_rs::GBK.encode("第一季度的销售额增长了百分之十。").0.into_owned();
    assert_eq!(server.send("PUT", path, gbk.clone()).ok()["path"], "附件/季度 \"报告\".txt");
    assert_eq!(server.send("PUT", path, vec![0; 3 << 20]).ok()["path"], "附件/季度 \"报告\" (2).txt");
    let download = server.get(path);
    assert_eq!(download.bytes, gbk);
    assert!(
        download
            .header("content-disposition")
            .ends_with("filename*=UTF-8''%E5%AD%A3%E5%BA%A6%20%22%E6%8A%A5%E5%91%8A%22%2Etxt")
    );
    assert_eq!(server.get(&path.replace("content", "preview")).ok()["text"], "第一季度的销售额增长了百分之十。");
    assert_eq!(server.items("/api/files?path=附件").len(), 2);
    server.send("DELETE", "/api/files/content?path=附件", "").refused(400);
    server.send("DELETE", path, "").ok();
    server.get(path).refused(404);
}

#[test]
fn what_agents_cannot_see_is_not_served() {
    let trial = Trial::in_order([]);
    trial.write(".env", "A=1");
    trial.write("notes.txt", KEY);
    trial.write("../outside.txt", "private");
    std::os::unix::fs::symlink("../outside.txt", trial.path("link.txt")).unwrap();
    let server = trial.serve(&[]);
    for path in
        [".env", "../outside.txt", "../missing.txt", "link.txt", ".git/hooks/pre-commit", ".longhaul/config.yaml"]
    {
        server.get(&format!("/api/files/content?path={path}")).refused(403);
        server.send("PUT", &format!("/api/files/content?replace=true&path={path}"), "x").refused(403);
    }
    assert_eq!(server.items("/api/files").len(), 1);
    assert!(server.get("/api/files/preview?path=notes.txt").refused(400).contains("holds a key"));
}

#[test]
fn nothing_that_an_agent_wrote_can_run_in_a_browser() {
    let hostile = "<script>alert(1)</script>\n\n<img src=x onerror=alert(1)> [a](javascript:alert(1)) [b](/api/logout) \
                   ![c](https://example.com/c.png) ![图](图 1.png) ![图](<图 1.png>) [d](https://example.com/\"onclick=\"x)";
    let trial = Trial::in_order([say(hostile)]);
    for name in ["doc/a.md", "a.html", "a.js", "a.svg", "doc/图 1.png"] {
        trial.write(name, hostile);
    }
    let server = trial.serve(&[]);
    let run = server.start(json!({}));
    server.stopped(&run, "completed");
    let said = server.items(&format!("{run}/history?html=true")).pop().unwrap();
    let written = server.get("/api/files/preview?path=doc/a.md").ok();
    for (html, pictures) in [(said["html"].as_str().unwrap(), 0), (written["html"].as_str().unwrap(), 1)] {
        assert!(["<script", "href=\"j", "href=\"/", "\"onclick"].iter().all(|sign| !html.contains(sign)), "{html}");
        assert!(html.contains("&lt;script&gt;") && html.contains("href=\"https://example.com/c.png\""), "{html}");
        assert_eq!(
            [html.matches("<img").count(), html.matches("<img src=\"/api/files/content?").count()],
            [pictures; 2]
        );
    }
    for (name, media_type) in
        [("a.html", "application/octet-stream"), ("a.js", "application/octet-stream"), ("a.svg", "image/svg+xml")]
    {
        let file = server.get(&format!("/api/files/content?inline=true&path={name}"));
        assert_eq!([file.header("content-type"), file.header("x-content-type-options")], [media_type, "nosniff"]);
        assert!(file.header("content-security-policy").starts_with("sandbox;"));
    }
    trial.write("deep.md", ">".repeat(200_000));
    assert!(server.get("/api/files/preview?path=deep.md").ok()["html"].as_str().unwrap().starts_with("<pre>"));
}

#[test]
fn an_upload_that_finds_no_room_is_the_server_s_fault_and_destroys_nothing() {
    let trial = Trial::in_order([]);
    trial.write("scans/scan.bin", "the only copy");
    let mut limited = trial.command("bash");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 4000; exec \"$0\" \"$@\"", BINARY]);
    let server = trial.serve_by(limited, &[]);
    server.send("PUT", "/api/files/content?replace=true&path=scans/scan.bin", vec![0; 8 << 20]).refused(503);
    assert_eq!(trial.read("scans/scan.bin"), "the only copy");
    assert_eq!(std::fs::read_dir(trial.path("scans")).unwrap().count(), 1);
    server.send("PUT", "/api/files/content?replace=true&path=scans", "not a folder").refused(400);
}

#[test]
fn a_folder_is_made_once_and_only_within_the_bounds() {
    let trial = Trial::in_order([]);
    trial.write("notes.txt", "kept");
    let server = trial.serve(&[]);
    server.send("POST", "/api/files/folder?path=账单/三月", "").ok();
    assert!(trial.path("账单/三月").is_dir());
    for taken in ["账单", "notes.txt", ""] {
        server.send("POST", &format!("/api/files/folder?path={taken}"), "").refused(409);
    }
    for closed in ["../beside", ".git", ".longhaul/skills"] {
        server.send("POST", &format!("/api/files/folder?path={closed}"), "").refused(403);
    }
    assert!(!trial.path("../beside").exists());
    assert_eq!(trial.read("notes.txt"), "kept");
}

#[cfg(unix)]
#[test]
fn while_the_default_workspace_is_moved_away_no_folder_is_made_but_settings_can_be_changed() {
    let trial = Trial::in_order([]);
    let server = trial.serve(&[]);
    let workspace = trial.path(".").canonicalize().unwrap();
    std::fs::rename(&workspace, workspace.with_file_name("moved")).unwrap();

    server.send("POST", "/api/files/folder?path=bills", "").refused(404);
    server.json("PATCH", "/api/settings", json!({"set": {"tiers.fast": "anthropic"}})).ok();
}

#[test]
fn a_pdf_is_served_whole_for_the_console_s_frame_as_a_file_and_as_an_artifact() {
    let pdf = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n\0\r\n%%EOF\n";
    let trial = Trial::in_order([call("save_artifact", json!({"name": "a.pdf", "path": "a.PDF"})), say("Kept.")]);
    trial.write("a.PDF", pdf);
    let server = trial.serve(&[]);
    let run = server.start(json!({}));
    server.stopped(&run, "completed");
    let artifacts = server.items(&format!("{run}/artifacts"));
    let artifact = format!("/api/artifacts/{}", artifacts[0]["id"].as_str().unwrap());
    let artifact_content = format!("{artifact}/download?");

    for (preview, content) in [
        ("/api/files/preview?path=a.PDF", "/api/files/content?path=a.PDF&"),
        (artifact.as_str(), artifact_content.as_str()),
    ] {
        assert_eq!(server.get(preview).ok()["kind"], "pdf");
        let shown = server.get(&format!("{content}inline=true"));
        assert_eq!(shown.bytes, pdf);
        assert_eq!(shown.header("content-type"), "application/pdf");
        assert_eq!(shown.header("content-length"), pdf.len().to_string());
        assert_eq!(shown.header("content-security-policy"), "frame-ancestors 'self'");
        assert_eq!(shown.header("x-content-type-options"), "nosniff");
        assert!(shown.header("content-disposition").starts_with("inline;"));

        let saved = server.get(&format!("{content}inline=false"));
        assert_eq!(saved.bytes, pdf);
        assert!(saved.header("content-disposition").starts_with("attachment;"));
        server.anonymous().get(&format!("{content}inline=true")).refused(401);
    }
}

#[test]
fn a_workbook_s_preview_has_each_cell_in_its_column() {
    let mut far = vec![json!(null); 51];
    far[0] = json!("near");
    far[50] = json!("far");
    let rows = json!([["Item", "a | b"], [null, "note: 1"], [], far]);
    let sheets = json!([{"name": "销售", "rows": rows}]);
    let trial = Trial::in_order([call("write_spreadsheet", json!({"path": "a.xlsx", "sheets": sheets})), say("Done.")]);
    let server = trial.serve(&[]);
    let run = server.start(json!({}));
    server.stopped(&run, "completed");

    let preview = server.get("/api/files/preview?path=a.xlsx").ok();
    assert_eq!(preview["kind"], "office");
    assert_eq!(preview["parts"][0]["label"], "sheet 1: 销售");
    let sheet = &preview["parts"][0]["sheet"];
    assert_eq!(sheet["columns"], json!(["A", "B", "…", "AY"]));
    let expected = json!([
        {"name": "1", "cells": ["Item", "a | b"]},
        {"name": "2", "cells": ["", "note: 1"]},
        {"name": "4", "cells": ["near", "", "", "far"]},
    ]);
    assert_eq!(sheet["rows"], expected);
}

#[test]
fn a_sheet_of_mostly_empty_cells_is_cut_too() {
    let trial = Trial::in_order([]);
    let heading = vec!["h"; 1000].join(",");
    trial.write("wide.xls", format!("{heading}\n{}", format!("{}far\n", ",".repeat(999)).repeat(150)));
    let preview = trial.serve(&[]).get("/api/files/preview?path=wide.xls").ok();
    assert_eq!(preview["truncated"], true);
    let rows = preview["parts"][0]["sheet"]["rows"].as_array().unwrap();
    assert!((2..=100).contains(&rows.len()), "{}", rows.len());
    assert_eq!(rows[1]["cells"][999], "far");
}

#[test]
fn a_long_office_file_is_cut_at_a_row_and_a_damaged_one_says_so() {
    let trial = Trial::in_order([]);
    let row = format!("{},12345\n", "x".repeat(200));
    trial.write("export.xls", row.repeat(1000));
    trial.write("damaged.docx", "PK and no more");
    let server = trial.serve(&[]);

    let long = server.get("/api/files/preview?path=export.xls").ok();
    assert_eq!(long["truncated"], true);
    let rows = long["parts"][0]["sheet"]["rows"].as_array().unwrap();
    assert!(rows.len() < 1000);
    assert_eq!(rows.last().unwrap()["cells"][1], "12345");

    let damaged = server.get("/api/files/preview?path=damaged.docx").ok();
    assert_eq!(damaged["kind"], "binary");
    assert!(damaged["remarks"][0].as_str().unwrap().starts_with("damaged.docx "), "{damaged}");
}
