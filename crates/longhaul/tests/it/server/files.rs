//! Uploading, downloading and previewing a workspace's files.

use longhaul_testkit::say;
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
