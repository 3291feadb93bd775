//! Skills, by the Agent Skills specification: a folder with a `SKILL.md`, whose front matter names and describes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use longhaul_core::{text, yaml};
use serde::Serialize;
use serde_json::Value;

pub const SKILL_FILE: &str = "SKILL.md";
const MOST_FILE_BYTES: u64 = 1 << 20;
const MOST_NAME_CHARACTERS: usize = 64;
const MOST_DESCRIPTION_CHARACTERS: usize = 1024;
const MOST_SKILLS: usize = 500;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub folder: PathBuf,
    /// Where it departs from the specification, and is used all the same.
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub body: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Skills {
    pub found: BTreeMap<String, Skill>,
    /// Each folder that is not used, and why.
    pub skipped: Vec<(PathBuf, String)>,
}

impl Skills {
    /// The skills in `places`, of which the first wins where two have one name.
    pub fn find(places: &[PathBuf]) -> Self {
        let mut skills = Self::default();
        for place in places {
            let entries = std::fs::read_dir(place).into_iter().flatten().flatten();
            let is_candidate = |entry: &std::fs::DirEntry| {
                entry.path().is_dir() && !entry.file_name().as_encoded_bytes().starts_with(b".")
            };
            let mut folders = Vec::from_iter(entries.filter(is_candidate).map(|entry| entry.path()));
            folders.sort();
            for folder in folders {
                match Skill::read(&folder).map(|skill| (skills.found.get(&skill.name), skill)) {
                    Ok((Some(first), skill)) if first.folder == skill.folder => {}
                    Ok((Some(first), _)) => {
                        skills.skipped.push((folder, format!("{} has the same name", first.folder.display())))
                    }
                    Ok(_) if skills.found.len() >= MOST_SKILLS => {
                        skills.skipped.push((folder, format!("there are over {MOST_SKILLS} skills")))
                    }
                    Ok((None, skill)) => drop(skills.found.insert(skill.name.clone(), skill)),
                    Err(reason) => skills.skipped.push((folder, reason)),
                }
            }
        }
        skills
    }
}

impl Skill {
    /// The file that makes `folder` a skill, in whatever letter case.
    pub fn file_in(folder: &Path) -> Option<PathBuf> {
        let mut entries = std::fs::read_dir(folder).ok()?.flatten();
        entries
            .find(|entry| entry.file_name().eq_ignore_ascii_case(SKILL_FILE))
            .map(|entry| entry.path())
            .filter(|file| file.is_file())
    }

    /// The error says why the skill cannot be used.
    pub fn read(folder: &Path) -> Result<Self, String> {
        let unreadable = |error: std::io::Error| format!("its {SKILL_FILE} cannot be read: {error}");
        let file = Self::file_in(folder).ok_or(format!("it has no {SKILL_FILE}"))?;
        if file.metadata().map_err(unreadable)?.len() > MOST_FILE_BYTES {
            return Err(format!("its {SKILL_FILE} is over 1 MB"));
        }
        let source =
            text::decode(&std::fs::read(&file).map_err(unreadable)?).0.replace("\r\n", "\n").replace('\r', "\n");
        let mut lines = source.trim_start().lines();
        let is_fence = |line: &str| line.trim_end() == "---";
        if !lines.next().is_some_and(is_fence) || !lines.clone().any(is_fence) {
            return Err(format!("its {SKILL_FILE} does not start with front matter between two lines of ---"));
        }
        let (front, mut warnings) = (Vec::from_iter(lines.by_ref().take_while(|line| !is_fence(line))), Vec::new());
        // The blank line stands for the opening fence, so that line numbers are the file's.
        let parsed = yaml::parse::<BTreeMap<String, Value>>(SKILL_FILE, &format!("\n{}", front.join("\n")));
        let parsed = parsed.inspect_err(|error| {
            warnings
                .push(format!("the front matter is not valid YAML ({error}), so its values are taken as plain text"))
        });
        let field = |name: &str| {
            let value = match &parsed {
                Ok(fields) => fields
                    .iter()
                    .find(|(key, _)| key.eq_ignore_ascii_case(name))
                    .and_then(|(_, value)| Some(value.as_str()?.to_owned())),
                Err(_) => plain_value(&front, name),
            };
            value.map(|value| text::brief(&value, usize::MAX)).filter(|value| !value.is_empty())
        };

        let description =
            field("description").ok_or("it has no `description`, without which no agent can know when to use it")?;
        let own_name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = field("name").unwrap_or_else(|| {
            warnings.push("it has no `name`, so it goes by its folder's".to_owned());
            own_name.clone()
        });
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|letter| letter.is_alphanumeric() && !letter.is_uppercase())
        };
        if name.chars().count() > MOST_NAME_CHARACTERS
            || name.contains(['/', '\\', ':'])
            || name.starts_with('.')
            || name.contains(char::is_control)
        {
            return Err(format!("its name is over {MOST_NAME_CHARACTERS} characters, or could not be a folder's"));
        }
        warnings.extend(
            (!name.split('-').all(is_word))
                .then(|| format!("`{name}` is not lower-case letters and digits joined by single hyphens")),
        );
        warnings.extend((name != own_name).then(|| format!("its name `{name}` is not its folder's")));
        warnings.extend(
            (description.chars().count() > MOST_DESCRIPTION_CHARACTERS)
                .then(|| format!("its description is cut to {MOST_DESCRIPTION_CHARACTERS} characters")),
        );
        let (folder, body) =
            (dunce::canonicalize(folder).map_err(unreadable)?, Vec::from_iter(lines).join("\n").trim().to_owned());
        Ok(Self { name, description: text::brief(&description, MOST_DESCRIPTION_CHARACTERS), folder, warnings, body })
    }
}

/// What follows `name:`, with the indented lines under it.
fn plain_value(front: &[&str], name: &str) -> Option<String> {
    let mut lines = front.iter().skip_while(|line| {
        !line.split([':', '：']).next().is_some_and(|key| key.trim_end().eq_ignore_ascii_case(name))
    });
    let first = lines.next()?.split_once([':', '：'])?.1.trim();
    let first = if first.trim_end_matches(['-', '+']).len() == 1 && first.starts_with(['>', '|']) { "" } else { first };
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t'])).copied();
    Some(Vec::from_iter(std::iter::once(first).chain(rest)).join(" ").trim().trim_matches(['"', '\'']).to_owned())
}
