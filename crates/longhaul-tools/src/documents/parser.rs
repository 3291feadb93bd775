//! Parsing in a process of its own, which may crash, hang or eat memory without harm to a run; and the cache of what
//! it found, by the hash of the file's content.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use longhaul_documents::{Document, Format, Reading};
use tokio::io::AsyncWriteExt;

use crate::commands::platform;
use crate::{Failure, Workspace};

pub const PARSER_ARGUMENT: &str = "__parse";
const PATIENCE: Duration = Duration::from_secs(60);
const MOST_MEMORY_BYTES: u64 = 3 << 30;
const MOST_TEXT_BYTES: usize = 128 << 20;
const CACHE_BYTES: u64 = 1 << 30;
const CACHE_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

type Parsed = Result<Document, String>;

/// The document at `path`, under the same rules as `read_file`.
pub async fn load_document(workspace: &Workspace, path: &str) -> Result<Document, Failure> {
    let bytes = workspace.read(&workspace.target(path)?)?;
    parse(workspace, path, &bytes, Reading { format: Format::of(path, &bytes), url: None, is_second_try: false }).await
}

pub(crate) async fn parse(
    workspace: &Workspace,
    name: &str,
    bytes: &[u8],
    mut reading: Reading,
) -> Result<Document, Failure> {
    let parsed = if reading.format == Format::Text {
        longhaul_documents::read(bytes, &reading)
    } else {
        let about = serde_json::json!([env!("CARGO_PKG_VERSION"), reading]).to_string();
        let key = blake3::Hasher::new().update(about.as_bytes()).update(bytes).finalize();
        let file = workspace.home().join("cache").join("documents").join(&key.to_hex()[..32]);
        let cached = || serde_json::from_slice::<Parsed>(&std::fs::read(&file).ok()?).ok();
        let mut trouble = String::new();
        loop {
            if let Some(parsed) = cached() {
                break parsed;
            } else if !trouble.is_empty()
                && (reading.format != Format::Pdf || std::mem::replace(&mut reading.is_second_try, true))
            {
                break Err(format!("could not be read: {trouble}"));
            }
            trouble = in_child(bytes, &reading, &file)
                .await
                .unwrap_or_else(|error| format!("its parser did not start ({error})"));
        }
    };
    let mut document = parsed.map_err(|problem| Failure(format!("{name} {problem}.")))?;
    for text in document.parts.iter_mut().flat_map(|part| [&mut part.text, &mut part.header]) {
        *text = workspace.secrets().mask(std::mem::take(text));
    }
    Ok(document)
}

/// Returns what went wrong, for the case that the child has left no `file`.
async fn in_child(bytes: &[u8], reading: &Reading, file: &Path) -> io::Result<String> {
    let mut command = tokio::process::Command::new(platform::own_program()?);
    // Parsers print their complaints to both.
    command.arg(PARSER_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child =
        command.env_clear().envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root))).spawn()?;
    let (mut input, order) = (child.stdin.take(), format!("{}\n", serde_json::json!([reading, file])));
    let feed = async move {
        let input = input.as_mut()?;
        input.write_all(order.as_bytes()).await.and(input.write_all(bytes).await).ok()
    };
    let Ok((_, output)) = tokio::time::timeout(PATIENCE, async { tokio::join!(feed, child.wait_with_output()) }).await
    else {
        return Ok(format!("parsing it took over {} s, so it is damaged or too complex", PATIENCE.as_secs()));
    };
    let output = output?;
    Ok(match output.status.code() {
        Some(1) => String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or("its parser failed").to_owned(),
        _ => format!("its parser crashed, so it is damaged, or needs over {} GB of memory", MOST_MEMORY_BYTES >> 30),
    })
}

/// The child's side: an order and the file's bytes on standard input, and the result in the cache.
pub fn parse_on_request() -> io::Result<()> {
    platform::limit_memory(MOST_MEMORY_BYTES);
    // If the runtime is killed, nobody else will end a parser that hangs.
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE * 2);
        std::process::abort()
    });
    let (mut input, mut order, mut bytes) = (io::stdin().lock(), String::new(), Vec::new());
    input.read_line(&mut order).and(input.read_to_end(&mut bytes))?;
    let (reading, file): (Reading, PathBuf) = serde_json::from_str(&order)?;
    let is_moderate =
        |document: &Document| document.parts.iter().map(|part| part.text.len()).sum::<usize>() <= MOST_TEXT_BYTES;
    let too_long = || format!("has over {} MB of text; use shell", MOST_TEXT_BYTES >> 20);
    let parsed: Parsed = longhaul_documents::read(&bytes, &reading)
        .and_then(|document| Some(document).filter(is_moderate).ok_or_else(too_long));

    let folder = file.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    prune(folder);
    let mut staged = tempfile::NamedTempFile::new_in(folder)?;
    staged.write_all(&serde_json::to_vec(&parsed)?)?;
    staged.persist(&file).map(drop).map_err(|error| error.error)
}

fn prune(folder: &Path) {
    let describe = |entry: std::fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((
            SystemTime::now().duration_since(metadata.modified().ok()?).unwrap_or_default(),
            metadata.len(),
            entry.path(),
        ))
    };
    let (mut files, mut total) =
        (Vec::from_iter(std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe)), 0);
    files.sort();
    for (age, bytes, path) in files {
        total += bytes;
        if total > CACHE_BYTES || age > CACHE_AGE {
            let _ = std::fs::remove_file(path);
        }
    }
}
