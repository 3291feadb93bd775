//! Parsing in a process of its own, which may crash, hang or eat memory without harm to a run.

use std::io::{self, BufRead, Read, Write};
use std::process::Stdio;
use std::time::Duration;

use longhaul_documents::{Document, Format, Reading};
use tokio::io::AsyncWriteExt;

use super::cache::Entry;
use crate::exec::commands::platform;
use crate::{Failure, Workspace};

pub const PARSER_ARGUMENT: &str = "__parse";
const PATIENCE: Duration = Duration::from_secs(60);
const MOST_MEMORY_BYTES: u64 = 3 << 30;
const MOST_TEXT_BYTES: usize = 128 << 20;

pub(super) type Parsed = Result<Document, String>;

/// The document at `path`, under the same rules as `read_file`.
pub async fn load_document(workspace: &Workspace, path: &str) -> Result<Document, Failure> {
    let bytes = workspace.read(&workspace.target(path)?)?;
    parse(workspace, path, &bytes, Reading { format: Format::of(path, &bytes), url: None, is_second_try: false }).await
}

pub(crate) async fn parse(
    workspace: &Workspace,
    name: &str,
    bytes: &[u8],
    reading: Reading,
) -> Result<Document, Failure> {
    let failure = |problem: String| Failure(format!("{name} {problem}."));
    if reading.format == Format::Text {
        let mut parsed = longhaul_documents::read(bytes, &reading);
        mask(&mut parsed, workspace);
        return parsed.map_err(failure);
    }
    let entry = Entry::of(workspace.home(), bytes, &reading);
    let cached = entry.load();
    let is_new = cached.is_none();
    let mut parsed = match cached {
        Some(parsed) => parsed,
        None => {
            in_children(bytes, reading).await.map_err(|trouble| failure(format!("could not be read: {trouble}")))?
        }
    };
    // A cached text may have a key that has become known since.
    let had_keys = mask(&mut parsed, workspace);
    if is_new || had_keys {
        entry.store(&parsed);
    }
    parsed.map_err(failure)
}

/// Masks the known keys, and says whether there were any.
fn mask(parsed: &mut Parsed, workspace: &Workspace) -> bool {
    let mut texts: Vec<&mut String> = Vec::new();
    match parsed {
        Ok(document) => {
            for part in &mut document.parts {
                texts.extend([&mut part.label, &mut part.text, &mut part.header]);
            }
            texts.extend(&mut document.remarks);
        }
        Err(problem) => texts.push(problem),
    }
    let mut had_keys = false;
    for text in texts {
        had_keys |= workspace.secrets().occur_in(text);
        *text = workspace.secrets().mask(std::mem::take(text));
    }
    had_keys
}

/// The error says why no child gave an answer. A PDF gets a second try.
async fn in_children(bytes: &[u8], mut reading: Reading) -> Result<Parsed, String> {
    loop {
        let answer = match in_child(bytes, &reading).await {
            Ok(answer) => answer,
            Err(error) => Err(format!("its parser did not start ({error})")),
        };
        if answer.is_ok() || reading.format != Format::Pdf || reading.is_second_try {
            return answer;
        }
        reading.is_second_try = true;
    }
}

async fn in_child(bytes: &[u8], reading: &Reading) -> io::Result<Result<Parsed, String>> {
    let mut command = tokio::process::Command::new(platform::own_program()?);
    command.arg(PARSER_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child =
        command.env_clear().envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root))).spawn()?;
    let (mut input, order) = (child.stdin.take(), format!("{}\n", serde_json::json!(reading)));
    let feed = async move {
        let input = input.as_mut()?;
        input.write_all(order.as_bytes()).await.and(input.write_all(bytes).await).ok()
    };
    let Ok((_, output)) = tokio::time::timeout(PATIENCE, async { tokio::join!(feed, child.wait_with_output()) }).await
    else {
        return Ok(Err(format!("parsing it took over {} s, so it is damaged or too complex", PATIENCE.as_secs())));
    };
    let output = output?;
    // Parsers print their complaints to both streams, so only the last line counts.
    let last_line = output.stdout.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    if let Ok(parsed) = serde_json::from_slice::<Parsed>(last_line) {
        return Ok(Ok(parsed));
    }
    Ok(Err(match output.status.code() {
        Some(1) => String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or("its parser failed").to_owned(),
        _ => format!("its parser crashed, so it is damaged, or needs over {} GB of memory", MOST_MEMORY_BYTES >> 30),
    }))
}

/// The child's side: an order and the file's bytes on standard input, and the result on standard output. It knows no
/// keys, so it stores nothing.
pub fn parse_on_request() -> io::Result<()> {
    platform::limit_memory(MOST_MEMORY_BYTES);
    // If the runtime is killed, nobody else will end a parser that hangs.
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE * 2);
        std::process::abort()
    });
    let (mut input, mut order, mut bytes) = (io::stdin().lock(), String::new(), Vec::new());
    input.read_line(&mut order).and(input.read_to_end(&mut bytes))?;
    let reading: Reading = serde_json::from_str(&order)?;
    let is_moderate =
        |document: &Document| document.parts.iter().map(|part| part.text.len()).sum::<usize>() <= MOST_TEXT_BYTES;
    let too_long = || format!("has over {} MB of text; use shell", MOST_TEXT_BYTES >> 20);
    let parsed: Parsed = longhaul_documents::read(&bytes, &reading)
        .and_then(|document| Some(document).filter(is_moderate).ok_or_else(too_long));

    let mut output = io::stdout().lock();
    output.write_all(b"\n")?;
    output.write_all(&serde_json::to_vec(&parsed)?)?;
    output.flush()
}
