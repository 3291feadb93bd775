//! Which files a line of shell says that it writes. Rewind uses this to tell a command's changes from the user's.
//!
//! It is evidence and no guard: nothing here decides whether a command may run.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use tree_sitter::{Node, Parser};

/// Programs that give no file any content, unless the shell redirects their output.
const NON_WRITERS: &[&str] = &[
    ":", "[", "break", "cat", "continue", "date", "echo", "exit", "false", "grep", "head", "ls", "mkdir", "printf",
    "pwd", "rm", "rmdir", "seq", "sleep", "tail", "test", "true", "wait", "wc",
];
const GIT_QUERIES: &[&str] = &["blame", "describe", "diff", "grep", "log", "ls-files", "rev-parse", "show", "status"];

/// What the text of a command line tells about the files that it writes.
#[derive(Debug, Default)]
pub struct Writes {
    /// A path that is merely handed to a program, as in `pytest tests`, is not among them.
    pub targets: Vec<WriteTarget>,
    /// Whether the line writes no file besides its targets. It may still delete files, and make folders.
    pub is_complete: bool,
    /// Whether it runs a git command that may change a repository.
    pub changes_repository: bool,
}

/// A path or a glob that a command line writes to.
#[derive(Debug)]
pub struct WriteTarget {
    /// From the workspace, with `/`.
    path: String,
    glob: Option<GlobMatcher>,
    /// As with `touch`, which leaves the content of an existing file alone.
    only_creates: bool,
}

impl WriteTarget {
    /// Whether this accounts for a change at `path`, where nothing was before if `is_new`.
    pub fn explains(&self, path: &str, is_new: bool) -> bool {
        if self.only_creates && !is_new {
            return false;
        }
        self.path == path || self.glob.as_ref().is_some_and(|glob| glob.is_match(path))
    }
}

impl Writes {
    /// Reads `line`, which starts in the folder `workspace`.
    pub fn parse(line: &str, workspace: &Path) -> Self {
        // The shell joins continued lines even inside a word; the parser does not.
        let source = line.replace("\\\n", "");
        let mut parser = Parser::new();
        if parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_err() {
            return Self::default();
        }
        let Some(tree) = parser.parse(&source, None) else { return Self::default() };

        let writes = Self { is_complete: !tree.root_node().has_error(), ..Self::default() };
        let mut reader = LineReader { source: &source, workspace, folder: Some(workspace.to_owned()), writes };
        let mut pending = vec![tree.root_node()];
        while let Some(node) = pending.pop() {
            reader.visit(node);
            let children: Vec<Node<'_>> = node.named_children(&mut node.walk()).collect();
            pending.extend(children.into_iter().rev());
        }
        reader.writes
    }
}

/// A word as the program receives it, or `None` if only running the line would tell. Globs stay as they are.
type Word = Option<String>;

struct LineReader<'a> {
    source: &'a str,
    workspace: &'a Path,
    /// Where the latest `cd` has led, if that is known.
    folder: Option<PathBuf>,
    writes: Writes,
}

impl LineReader<'_> {
    fn visit(&mut self, node: Node<'_>) {
        let text = &self.source[node.byte_range()];
        match node.kind() {
            "command" => self.read_command(node),
            "file_redirect" => self.read_redirect(node),
            // The parser gives a command's later arguments to its here-document.
            "heredoc_redirect" if node.child_by_field_name("argument").is_some() => self.writes.is_complete = false,
            // The parser leaves these as text where the shell would run them.
            "word" | "string_content" | "heredoc_body" | "regex" if text.contains('`') || text.contains("$(") => {
                self.writes.is_complete = false;
            }
            _ => {}
        }
    }

    fn read_redirect(&mut self, node: Node<'_>) {
        let destinations = self.words(node, "destination");
        if destinations.len() > 1 {
            // The parser gives a command's later arguments to its redirection.
            self.writes.is_complete = false;
        }
        let Some(destination) = destinations.first() else { return };
        let destination = destination.as_deref();

        let operator = self.source[node.byte_range()].trim_start_matches(|letter: char| letter.is_ascii_digit());
        let is_input = operator.starts_with('<') && !operator.starts_with("<>");
        let is_descriptor = operator.starts_with(">&") && destination.is_some_and(|word| word.parse::<u32>().is_ok());
        if !is_input && !is_descriptor && destination != Some("/dev/null") {
            self.add_target(destination, false);
        }
    }

    fn read_command(&mut self, node: Node<'_>) {
        let name = node.child_by_field_name("name").and_then(|name| name.named_child(0));
        let program = name.and_then(|name| self.word(name)).unwrap_or_default();
        if NON_WRITERS.contains(&program.as_str()) {
            return;
        }
        if !matches!(program.as_str(), "tee" | "touch") {
            self.writes.is_complete = false;
        }

        let arguments = self.words(node, "argument");
        let (options, operands): (Vec<Word>, Vec<Word>) = arguments.iter().cloned().partition(is_option);
        match program.as_str() {
            "tee" | "chmod" | "setfattr" | "xattr" => self.add_targets(&operands, false),
            "sed" if options.iter().flatten().any(|option| is_in_place(option)) => self.add_targets(&operands, false),
            "touch" => self.add_targets(&operands, true),
            "cp" | "mv" | "ln" => self.add_destination(&operands),
            "cd" => self.folder = operands.first().and_then(|word| self.resolve(word.as_deref()?)),
            "git" => self.writes.changes_repository |= !is_git_query(&arguments),
            _ => {}
        }
    }

    /// The last operand is either the new name, or the folder in which the others keep their names.
    fn add_destination(&mut self, operands: &[Word]) {
        let Some((Some(destination), sources)) = operands.split_last() else { return };
        self.add_target(Some(destination.as_str()), false);
        for source in sources.iter().flatten() {
            if let Some(name) = Path::new(source).file_name() {
                let inside = format!("{destination}/{}", name.to_string_lossy());
                self.add_target(Some(inside.as_str()), false);
            }
        }
    }

    fn add_targets(&mut self, words: &[Word], only_creates: bool) {
        for word in words {
            self.add_target(word.as_deref(), only_creates);
        }
    }

    fn add_target(&mut self, word: Option<&str>, only_creates: bool) {
        match word.and_then(|word| self.path_in_workspace(word)) {
            Some(path) => self.writes.targets.push(WriteTarget { glob: glob(&path), path, only_creates }),
            None => self.writes.is_complete = false,
        }
    }

    fn path_in_workspace(&self, word: &str) -> Option<String> {
        let absolute = self.resolve(word)?;
        let relative = absolute.strip_prefix(self.workspace).ok()?;
        let names: Vec<_> = relative.iter().map(|name| name.to_string_lossy()).collect();
        Some(names.join("/"))
    }

    /// `word` as an absolute path. The disk is not asked, since it has changed since the line ran.
    fn resolve(&self, word: &str) -> Option<PathBuf> {
        let joined = self.folder.as_ref()?.join(word);
        let mut resolved = PathBuf::new();
        for component in joined.components() {
            if component == Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(component);
            }
        }
        Some(resolved)
    }

    fn words(&self, node: Node<'_>, field: &str) -> Vec<Word> {
        let mut cursor = node.walk();
        node.children_by_field_name(field, &mut cursor).map(|child| self.word(child)).collect()
    }

    fn word(&self, node: Node<'_>) -> Word {
        let text = &self.source[node.byte_range()];
        match node.kind() {
            "raw_string" => Some(text.trim_matches('\'').to_owned()),
            _ if text.contains(['$', '`', '\\']) => None,
            "word" | "number" => Some(text.to_owned()),
            "string" => Some(text.trim_matches('"').to_owned()),
            "concatenation" => {
                let mut cursor = node.walk();
                node.named_children(&mut cursor).map(|part| self.word(part)).collect()
            }
            _ => None,
        }
    }
}

fn is_option(word: &Word) -> bool {
    word.as_ref().is_some_and(|word| word.starts_with('-'))
}

/// Only the subcommand counts, since a branch, a path or a message can be called `log` too.
fn is_git_query(arguments: &[Word]) -> bool {
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        match word.as_deref() {
            Some("-C" | "-c" | "--git-dir" | "--work-tree") => {
                words.next();
            }
            Some(option) if option.starts_with('-') => {}
            Some(subcommand) => return GIT_QUERIES.contains(&subcommand),
            None => return false,
        }
    }
    false
}

/// Whether this option of `sed` makes it change its files.
fn is_in_place(option: &str) -> bool {
    option.starts_with("--in-place") || (!option.starts_with("--") && option.contains('i'))
}

fn glob(pattern: &str) -> Option<GlobMatcher> {
    if !pattern.contains(['*', '?', '[', '{']) {
        return None;
    }
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().ok()?;
    Some(glob.compile_matcher())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn parse(line: &str) -> Writes {
        Writes::parse(line, Path::new("/project"))
    }

    fn writes_to(line: &str, path: &str) -> bool {
        parse(line).targets.iter().any(|target| target.explains(path, false))
    }

    #[test]
    fn a_line_names_what_it_writes() {
        for line in [
            "make > src/a.c 2>&1",
            "echo x >> './src/a.c'",
            "cat > /project/src/a.c <<EOF\nx\nEOF\n",
            "make | tee -a \"src/a.c\"",
            "sed -Ei s/a/b/ src/*.c && make",
            "cp lib/a.c src",
            "setfattr -x user.tag src/a.c",
            "cd lib && mv b.c ../src/a.c",
        ] {
            assert!(writes_to(line, "src/a.c"), "{line}");
        }
    }

    #[test]
    fn a_line_does_not_name_what_it_only_reads() {
        for line in [
            "pytest src src/a.c",
            "sed -n 1p src/a.c",
            "wc < src/a.c",
            "cp src/a.c b.c",
            "cp b.c src",
            "sed -i 1d *.c",
            "touch src/a.c",
            "cd lib; echo > src/a.c",
        ] {
            assert!(!writes_to(line, "src/a.c"), "{line}");
        }
    }

    #[test]
    fn only_a_line_of_known_programs_and_paths_is_complete() {
        for line in [
            "touch started; for _ in $(seq 400); do test -e go && break; sleep 0.1; done",
            "echo > a; until [ -e go ]; do sleep 1; done",
            "mkdir -p a; rm b 2>/dev/null; echo x | tee c >&2",
        ] {
            assert!(parse(line).is_complete, "{line}");
        }
        for line in ["make", "./sleep 1", "echo $(make)", "echo > $OUT", "echo > ../a", "tee < a b", "echo 'open"] {
            assert!(!parse(line).is_complete, "{line}");
        }
    }

    #[test]
    fn asking_git_changes_no_repository() {
        assert!(parse("make test && git commit -am done").changes_repository);
        assert!(parse("git commit -m status").changes_repository);
        assert!(!parse("git status --short; make test").changes_repository);
        assert!(!parse("git -C lib --no-pager log").changes_repository);
    }
}
