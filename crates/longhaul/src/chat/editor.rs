//! The line editor, and the screen above it.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use longhaul_engine::admin::{self, Config};
use parking_lot::Mutex;
use reedline::{
    ColumnarMenu, EditCommand, Emacs, ExternalOutput, FileBackedHistory, History, HistoryItem, KeyCode, KeyModifiers,
    Keybindings, MenuBuilder, Prompt, PromptEditMode, PromptHistorySearch, Reedline, ReedlineEvent, ReedlineMenu,
    RepaintSignal, SearchDirection, SearchQuery, Signal, default_emacs_keybindings,
};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::completion::Completion;
use crate::context::CliContext;
use crate::view;

const HISTORY_LINES: usize = 2000;
const MENU: &str = "completion";
const POLL_INTERVAL: Duration = Duration::from_millis(33);

/// What the user did at the input line.
pub(super) enum Typed {
    Line { text: String, started: Instant },
    Interrupt,
    Leave,
}

/// What is to be shown. Everything in it is already sanitized.
#[derive(Clone, Default)]
pub(super) struct Screen {
    content: Arc<Mutex<Content>>,
    repaint: RepaintSignal,
}

#[derive(Default)]
struct Content {
    /// For the scrollback.
    lines: Vec<String>,
    /// Redrawn in place, just above the input.
    footer: String,
}

impl Screen {
    pub(super) fn print(&self, text: &str) {
        // The editor counts rows, and takes a tab to have no width.
        self.content.lock().lines.push(text.replace('\t', "    "));
    }

    pub(super) fn set_footer(&self, footer: String) {
        self.content.lock().footer = footer;
        self.repaint.request_repaint();
    }
}

impl ExternalOutput for Screen {
    fn drain(&mut self) -> std::io::Result<Vec<String>> {
        Ok(std::mem::take(&mut self.content.lock().lines))
    }
}

/// The footer is drawn as part of the prompt. A line that has been sent is redrawn with an empty screen, so that the
/// footer stays out of the scrollback.
impl Prompt for Screen {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        self.content.lock().footer.clone().into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "› ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", search.term).into()
    }
}

/// When the user started the line that they are typing. It poses as a highlighter, since the editor shows its line to
/// the highlighter whenever it draws.
#[derive(Clone, Default)]
struct LineStart(Arc<Mutex<Option<Instant>>>);

impl LineStart {
    fn take(&self) -> Instant {
        self.0.lock().take().unwrap_or_else(Instant::now)
    }
}

impl reedline::Highlighter for LineStart {
    fn highlight(&self, line: &str, _: usize) -> reedline::StyledText {
        let mut started = self.0.lock();
        if line.is_empty() {
            *started = None;
        } else if started.is_none() {
            *started = Some(Instant::now());
        }
        reedline::StyledText { buffer: vec![(Default::default(), line.to_owned())] }
    }
}

pub(super) struct Editor {
    screen: Screen,
    typed: UnboundedReceiver<Typed>,
}

impl Editor {
    pub(super) fn open(cli: &CliContext) -> Self {
        let mut editor = line_editor(cli);
        let screen = Screen { content: Arc::default(), repaint: editor.repaint_signal() };
        let line_start = LineStart::default();
        let editor = editor.with_external_printer(screen.clone()).with_highlighter(Box::new(line_start.clone()));

        let (sender, typed) = unbounded_channel();
        let reader = Reader {
            editor,
            prompt: screen.clone(),
            line_start,
            history: history_file(cli),
            config: cli.config(&[]).ok(),
        };
        std::thread::spawn(move || reader.run(&sender));
        Self { screen, typed }
    }

    pub(super) fn screen(&self) -> Screen {
        self.screen.clone()
    }

    pub(super) async fn next(&mut self) -> Typed {
        self.typed.recv().await.unwrap_or(Typed::Leave)
    }

    /// Prints what came after the editor had closed.
    pub(super) fn close(mut self) -> Result<()> {
        for line in self.screen.drain()? {
            view::print_line(&line)?;
        }
        Ok(())
    }
}

/// The part of the editor that runs on its own thread, since reading a line blocks.
struct Reader {
    editor: Reedline,
    prompt: Screen,
    line_start: LineStart,
    history: Option<FileBackedHistory>,
    /// Knows the API keys that are to be masked in the history.
    config: Option<Config>,
}

impl Reader {
    fn run(mut self, sender: &UnboundedSender<Typed>) {
        loop {
            let signal = self.editor.read_line(&self.prompt);
            let typed = match signal {
                Ok(Signal::Success(text)) if text.split_whitespace().next() != Some("/quit") => {
                    let started = self.line_start.take();
                    self.save_to_history(&text);
                    Typed::Line { text, started }
                }
                Ok(Signal::CtrlC(_) | Signal::HostCommand(_)) => Typed::Interrupt,
                _ => break,
            };
            let _ = sender.send(typed);
        }
        // The terminal must be back to normal before the program goes on.
        drop(self.editor);
        let _ = sender.send(Typed::Leave);
    }

    /// The file is written apart from the editor's own history, so that a key that was typed stays off the disk.
    fn save_to_history(&mut self, line: &str) {
        let Some(history) = &mut self.history else { return };
        let Some(config) = &self.config else { return };
        let item = HistoryItem::from_command_line(config.mask(line.to_owned()));
        if history.save(item).is_ok() {
            let _ = history.sync();
        }
    }
}

fn history_file(cli: &CliContext) -> Option<FileBackedHistory> {
    FileBackedHistory::with_file(HISTORY_LINES, admin::chat_history(&cli.home)).ok()
}

/// A copy of the history file that is never written back.
fn history_in_memory(cli: &CliContext) -> FileBackedHistory {
    let mut history = FileBackedHistory::default();
    let Some(file) = history_file(cli) else { return history };
    let everything = SearchQuery::everything(SearchDirection::Forward, None);
    for item in file.search(everything).unwrap_or_default() {
        let _ = history.save(HistoryItem::from_command_line(item.command_line));
    }
    history
}

fn key_bindings() -> Keybindings {
    let mut keys = default_emacs_keybindings();
    let complete = vec![ReedlineEvent::Menu(MENU.to_owned()), ReedlineEvent::MenuNext];
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, ReedlineEvent::UntilFound(complete));
    keys.add_binding(KeyModifiers::ALT, KeyCode::Enter, ReedlineEvent::Edit(vec![EditCommand::InsertNewline]));

    // The editor's own Ctrl+C would leave the status line behind in the scrollback.
    let interrupt =
        vec![ReedlineEvent::Edit(vec![EditCommand::Clear]), ReedlineEvent::ExecuteHostCommand(String::new())];
    keys.add_binding(KeyModifiers::CONTROL, KeyCode::Char('c'), ReedlineEvent::Multiple(interrupt));
    keys
}

fn line_editor(cli: &CliContext) -> Reedline {
    let history = history_in_memory(cli);
    let menu = ColumnarMenu::default().with_name(MENU).with_marker("› ");
    Reedline::create()
        .use_bracketed_paste(true)
        .with_ansi_colors(console::colors_enabled())
        .with_history(Box::new(history))
        .with_edit_mode(Box::new(Emacs::new(key_bindings())))
        .with_completer(Box::new(Completion { workspace: cli.workspace.clone() }))
        .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
        .with_quick_completions(true)
        .with_partial_completions(true)
        .with_transient_prompt(Box::new(Screen::default()))
        .with_poll_interval(POLL_INTERVAL)
}
