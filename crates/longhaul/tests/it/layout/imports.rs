//! Finds the paths by which a crate's top-level modules name each other.
//!
//! It reads tokens rather than a syntax tree, so it also sees the paths in a macro's arguments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A path in one of the crate's files that leads to something in the crate.
pub(super) struct Import {
    pub(super) file: String,
    /// The file's top-level module.
    pub(super) from: String,
    /// The top-level module that holds what is named. Where there is none, as for `crate::*`, it is the name itself.
    pub(super) to: String,
    /// From the crate's root.
    pub(super) path: String,
}

pub(super) struct Crate {
    /// The top-level modules that have files, in the order in which `lib.rs` declares them.
    pub(super) modules: Vec<String>,
    pub(super) imports: Vec<Import>,
}

impl Crate {
    pub(super) fn read(name: &str) -> Self {
        let folder = source_folder(name);
        let library_file = folder.join("lib.rs");
        let library = std::fs::read_to_string(&library_file).unwrap();

        let mut imports = Vec::new();
        for file in rust_files(&folder) {
            if file != library_file {
                let relative = file.strip_prefix(&folder).unwrap().to_str().unwrap();
                imports.extend(imports_in(&library, relative, &std::fs::read_to_string(&file).unwrap()));
            }
        }
        Self { modules: Root::read(&library).modules, imports }
    }
}

pub(super) fn source_folder(crate_name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(crate_name).join("src")
}

/// Those in `folder` and below it, sorted.
pub(super) fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// The imports in `code`, which is the text of `src/FILE` in a crate whose `lib.rs` reads `library`.
pub(super) fn imports_in(library: &str, file: &str, code: &str) -> Vec<Import> {
    let root = Root::read(library);
    let module_path = file.trim_end_matches(".rs").trim_end_matches("/mod");
    let module: Vec<String> = module_path.split('/').map(str::to_owned).collect();

    let mut imports = Vec::new();
    for path in paths_in(&tokens_of(code), &module) {
        let Some(to) = path.first().and_then(|name| root.module_of(name)) else { continue };
        imports.push(Import { file: file.to_owned(), from: module[0].clone(), to, path: path.join("::") });
    }
    imports
}

/// What a crate's `lib.rs` declares and re-exports.
#[derive(Default)]
struct Root {
    modules: Vec<String>,
    /// For each name that it re-exports, the module or the other crate that has it.
    origins: BTreeMap<String, String>,
}

impl Root {
    fn read(library: &str) -> Self {
        let mut root = Self::default();
        let tokens = tokens_of(library);
        let mut rest = tokens.as_slice();
        while let [token, after @ ..] = rest {
            if let [Token::Word(name), Token::Other(';'), ..] = after
                && token.is_word("mod")
            {
                root.modules.push(name.clone());
            } else if token.is_word("use") {
                root.add_reexports(after);
            }
            rest = after;
        }
        root
    }

    fn add_reexports(&mut self, use_tree: &[Token]) {
        let mut leaves = Vec::new();
        read_tree(use_tree, Vec::new(), &mut leaves);
        for Leaf { segments, alias } in leaves {
            let path = resolve(&[], &segments);
            if let Some(origin) = path.first()
                && let Some(name) = path.last()
            {
                self.origins.insert(alias.unwrap_or_else(|| name.clone()), origin.clone());
            }
        }
    }

    /// The module that `crate::NAME` is in. `None` if it is another crate's.
    fn module_of(&self, name: &str) -> Option<String> {
        match self.origins.get(name) {
            Some(origin) if self.modules.contains(origin) => Some(origin.clone()),
            Some(_) => None,
            None => Some(name.to_owned()),
        }
    }
}

enum Token {
    /// An identifier or a keyword.
    Word(String),
    /// `::`
    Separator,
    Group(Delimiter, Vec<Token>),
    /// Any other punctuation, or `"` for a literal.
    Other(char),
}

impl Token {
    fn is_word(&self, expected: &str) -> bool {
        matches!(self, Self::Word(word) if word == expected)
    }

    fn starts_local_path(&self) -> bool {
        self.is_word("crate") || self.is_word("super") || self.is_word("self")
    }
}

/// Comments leave no tokens, and a doc comment becomes a string.
fn tokens_of(code: &str) -> Vec<Token> {
    convert(code.parse().unwrap())
}

fn convert(stream: TokenStream) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for tree in stream {
        let token = match tree {
            TokenTree::Ident(word) => Token::Word(word.to_string()),
            TokenTree::Group(group) => Token::Group(group.delimiter(), convert(group.stream())),
            TokenTree::Literal(literal) => convert_literal(&literal.to_string()),
            TokenTree::Punct(mark) if mark.as_char() == ':' && matches!(tokens.last(), Some(Token::Other(':'))) => {
                tokens.pop();
                Token::Separator
            }
            TokenTree::Punct(mark) => Token::Other(mark.as_char()),
        };
        tokens.push(token);
    }
    tokens
}

/// Attributes such as serde's name a function in a string.
fn convert_literal(literal: &str) -> Token {
    let text = literal.trim_matches('"');
    let is_path = text.starts_with("crate::") || text.starts_with("super::");
    if is_path && let Ok(stream) = text.parse::<TokenStream>() {
        return Token::Group(Delimiter::None, convert(stream));
    }
    Token::Other('"')
}

/// Every path in `tokens` that starts with `crate`, `super` or `self`, from the crate's root. They are in `module`.
fn paths_in(tokens: &[Token], module: &[String]) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    let mut rest = tokens;
    loop {
        rest = match rest {
            [] => return paths,
            [first, Token::Separator, ..] if first.starts_local_path() => {
                let mut leaves = Vec::new();
                let after = read_tree(rest, Vec::new(), &mut leaves);
                paths.extend(leaves.iter().map(|leaf| resolve(module, &leaf.segments)));
                after
            }
            [keyword, Token::Word(name), Token::Group(Delimiter::Brace, body), after @ ..]
                if keyword.is_word("mod") =>
            {
                let mut inner = module.to_vec();
                inner.push(name.clone());
                paths.extend(paths_in(body, &inner));
                after
            }
            [Token::Group(_, inside), after @ ..] => {
                paths.extend(paths_in(inside, module));
                after
            }
            [_, after @ ..] => after,
        };
    }
}

/// One path of a `use` tree, as it is written.
struct Leaf {
    segments: Vec<String>,
    alias: Option<String>,
}

/// Reads the path or the `use` tree at the start of `tokens`, which continues `segments`. Returns what follows it.
fn read_tree<'a>(tokens: &'a [Token], mut segments: Vec<String>, leaves: &mut Vec<Leaf>) -> &'a [Token] {
    match tokens {
        [Token::Word(name), Token::Separator, after @ ..] => {
            segments.push(name.clone());
            read_tree(after, segments, leaves)
        }
        [Token::Group(Delimiter::Brace, branches), after @ ..] => {
            for branch in branches.split(|token| matches!(token, Token::Other(','))) {
                if !branch.is_empty() {
                    read_tree(branch, segments.clone(), leaves);
                }
            }
            after
        }
        [Token::Word(name), after @ ..] => {
            segments.push(name.clone());
            leaves.push(Leaf { segments, alias: alias_at(after) });
            after
        }
        [Token::Other('*'), after @ ..] => {
            segments.push("*".to_owned());
            leaves.push(Leaf { segments, alias: None });
            after
        }
        // The path goes on with generic arguments, or with a macro's variable.
        _ => {
            leaves.push(Leaf { segments, alias: None });
            tokens
        }
    }
}

fn alias_at(tokens: &[Token]) -> Option<String> {
    match tokens {
        [keyword, Token::Word(alias), ..] if keyword.is_word("as") => Some(alias.clone()),
        _ => None,
    }
}

/// The path from the crate's root that `segments` stand for in `module`.
fn resolve(module: &[String], segments: &[String]) -> Vec<String> {
    let mut path = module.to_vec();
    for segment in segments {
        match segment.as_str() {
            "crate" => path.clear(),
            "super" => {
                path.pop();
            }
            "self" => {}
            _ => path.push(segment.clone()),
        }
    }
    path
}
