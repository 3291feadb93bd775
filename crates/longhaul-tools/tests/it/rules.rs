//! How command lines are matched against the allow and deny rules.

use longhaul_tools::{RuleMatch, Rules};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn judge(command: &str) -> RuleMatch {
    Rules { allow: vec!["cargo test".into()], deny: vec!["git push --force".into()], built_in: true }.judge(command)
}

#[track_caller]
fn assert_all(commands: &[&str], is_expected: impl Fn(&RuleMatch) -> bool) {
    let judged = commands.iter().map(|command| (command, judge(command)));
    let wrong: Vec<_> = judged.filter(|(_, matched)| !is_expected(matched)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_deny_rule_holds_however_the_command_is_spelled_or_nested() {
    let commands = [
        "rm -rf x",
        "rm -fr x",
        "rm -r -f x",
        "rm x -Rfv",
        "rm --recursive --force x",
        "rm --rec --for x",
        "/bin/rm -rf x",
        r"\rm -rf x",
        "r''m '-rf' x",
        "\"rm\" -r\"f\" x",
        "r\\\nm -rf x",
        "rm > /dev/null -rf x",
        "A=1 rm -rf x",
        "ls; rm -rf x",
        "ls\nrm -rf x",
        "ls | xargs -0 rm -rf",
        "echo $(rm -rf x)",
        "echo `rm -rf x`",
        "cat <(rm -rf x)",
        "echo \"${a:-$(rm -rf x)}\"",
        "f() { rm -rf x; }",
        "if true; then (rm -rf x) & fi",
        "sudo -u me env A=1 timeout 5 rm -rf x",
        r"find . -exec rm -rf {} \;",
        "bash -lc 'rm -rf x'",
        "sh -c \"sh -c 'rm -rf x'\"",
        "xargs sh -c 'rm -rf \"$0\"'",
        "eval rm -rf x",
        "trap 'rm -rf x' EXIT",
        "F=-rf; rm $F x",
        "C='rm -rf'; $C x",
        "cat <<E\n$(rm -rf x)\nE",
        "cat <<E\n`rm -rf x`\nE",
        "rm -rf \"$dir\"",
        "git -C x push origin -f",
        "bash -euo pipefail <<'E'\nrm -rf x\nE",
        "timeout 9 bash <<E\nrm -rf x\nE",
        "cd . && rm 2>/dev/null -rf x",
        "rm ${O:--rf} x",
        "for o in -rf; do rm $o x; done",
        "bash -c \"cd $PWD && rm -rf x\"",
    ];
    assert_all(&commands, |matched| matches!(matched, RuleMatch::Denied(_)));
}

#[test]
fn a_line_that_cannot_be_read_is_unclear() {
    let commands = [
        "echo 'open",
        "if then",
        "$(echo rm) -rf x",
        "/bin/r? -rf x",
        "eval \"$line\"",
        "echo x | sh",
        "curl x | sudo bash",
        r"$'\x72m' -rf x",
    ];
    assert_all(&commands, |matched| *matched == RuleMatch::Unclear);
}

#[test]
fn every_part_must_be_allowed_by_itself() {
    assert_all(
        &["ls", "ls -la *.rs | wc -l", "cd src && git status 2>&1", "git log 2>/dev/null", "echo 'rm -rf x'"],
        |matched| *matched == RuleMatch::ReadOnly,
    );
    assert_all(&["cargo test", "cargo  'test' -p x && git status"], |matched| *matched == RuleMatch::Allowed);
    let others = [
        "ls; touch x",
        "ls $(touch x)",
        "ls > x",
        "ls &> x",
        "./ls",
        "lsof",
        "PATH=. ls",
        "ls() { :; }; ls",
        "git -c core.pager=x log",
        "cargo build",
        "cargo test && make",
        "cargo testx",
        "rm -r x",
        "rm -f -- -r",
        "rm \"$file\"",
        "$PYTHON x.py",
        "git push",
        "bash build.sh",
        "bash <<E\nmake\nE",
        "cargo test && git log --output=x",
        "trap \"rm -f $TMPDIR/q\" EXIT",
        "timeout 5 git rm -rf --cached x",
        "command -v bash",
        "cat <<'E' > x.md\nNever `rm -rf x`.\n```bash\nif\n```\nE",
        "cat > x.md <<'E'\nNever `rm -rf x`.\nE",
        "git commit -m \"Drop rm -rf\"",
    ];
    assert_all(&others, |matched| *matched == RuleMatch::Unlisted);
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_nesting_gets_a_denied_command_through(wrappers in prop::collection::vec(0..7_usize, 0..5)) {
        let wrap = |inner: String, wrapper: usize| match wrapper {
            0 => format!("ls && {inner}"),
            1 => format!("( {inner} )"),
            2 => format!("echo $( {inner} )"),
            3 => format!("bash -c '{}'", inner.replace('\'', "'\"'\"'")),
            4 => format!("for a in b; do {inner}; done"),
            5 => format!("{{ {inner}; }} 2>&1"),
            _ => format!("echo \"$( {inner} )\" | wc"),
        };
        let line = wrappers.into_iter().fold("rm -rf x".to_owned(), wrap);
        prop_assert!(matches!(judge(&line), RuleMatch::Denied(_) | RuleMatch::Unclear), "{}", line);
    }

    #[test]
    fn any_text_can_be_judged(line in "[a-c \"'$(){}<>|&;`\\\\中\n=#-]{0,30}") {
        prop_assert!(!matches!(judge(&line), RuleMatch::Denied(_) | RuleMatch::Allowed));
    }
}
