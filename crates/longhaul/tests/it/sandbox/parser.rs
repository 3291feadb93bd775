//! The process that parses documents confines itself.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::*;

/// How many seccomp filters bind the process or thread with this folder in `/proc`.
fn seccomp_filters(folder: &Path) -> u32 {
    let status = std::fs::read_to_string(folder.join("status")).unwrap();
    let count = status.lines().find_map(|line| line.strip_prefix("Seccomp_filters:")).unwrap();
    count.trim().parse().unwrap()
}

#[test]
fn the_parser_confines_all_its_threads_before_it_reads_a_document() {
    let mut parser = Command::new(BINARY).arg("__parse").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let threads = format!("/proc/{}/task", parser.id());
    wait_for("the parser's second thread", || std::fs::read_dir(&threads).unwrap().count() == 2);
    let inherited = seccomp_filters(Path::new("/proc/thread-self"));
    for thread in std::fs::read_dir(&threads).unwrap() {
        assert_eq!(seccomp_filters(&thread.unwrap().path()), inherited + 1);
    }

    let reading = json!({"format": "Table", "url": null, "is_second_try": false});
    writeln!(parser.stdin.take().unwrap(), "{reading}\nfruit,count\npears,12").unwrap();
    let output = parser.wait_with_output().unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains("pears"));
}
