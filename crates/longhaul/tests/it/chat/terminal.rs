//! A real pseudo-terminal, and the screen that a program's output makes of it.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::LocalModes;

use crate::support::*;

pub(super) const ESC: &str = "\x1b";
pub(super) const UP: &str = "\x1b[A";
pub(super) const DOWN: &str = "\x1b[B";
pub(super) const SHIFT_TAB: &str = "\x1b[Z";
/// The choices of an approval, once keys can pick them.
pub(super) const CHOICES: &str = "> 1  Yes";

/// What a program has written to the terminal.
struct Output {
    /// Turns the bytes into a screen.
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

pub(super) struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Mutex<Box<dyn Write + Send>>,
    output: Arc<Mutex<Output>>,
}

fn read_until_closed(mut reader: impl Read, output: &Mutex<Output>) {
    let mut buffer = [0; 4096];
    while let Ok(size @ 1..) = reader.read(&mut buffer) {
        let mut output = output.lock().unwrap();
        output.parser.process(&buffer[..size]);
        output.bytes.extend_from_slice(&buffer[..size]);
    }
}

impl Terminal {
    pub(super) fn open(trial: &Trial, arguments: &[&str]) -> Self {
        Self::of_size(trial, arguments, 100, 70)
    }

    pub(super) fn of_size(trial: &Trial, arguments: &[&str], columns: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(BINARY);
        command.env_clear();
        for (name, value) in trial.command(BINARY).get_envs() {
            command.env(name, value.unwrap());
        }
        command.env("TERM", "xterm-256color");
        command.cwd(trial.path(""));
        command.args(arguments);
        let child = pair.slave.spawn_command(command).unwrap();

        let reader = pair.master.try_clone_reader().unwrap();
        let keyboard = Mutex::new(pair.master.take_writer().unwrap());
        let parser = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let output = Arc::new(Mutex::new(Output { parser, bytes: Vec::new() }));
        std::thread::spawn({
            let output = Arc::clone(&output);
            move || read_until_closed(reader, &output)
        });
        Self { child, master: pair.master, keyboard, output }
    }

    pub(super) fn chat(trial: &Trial, flags: &[&str]) -> Self {
        let terminal = Self::open(trial, flags);
        terminal.sees("step 0");
        terminal
    }

    pub(super) fn press(&self, keys: &str) {
        self.keyboard.lock().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    pub(super) fn paste(&self, text: &str) {
        self.press(&format!("\x1b[200~{text}\x1b[201~"));
    }

    pub(super) fn screen(&self) -> String {
        self.output.lock().unwrap().parser.screen().contents()
    }

    /// Where an input method would open its window.
    pub(super) fn cursor_column(&self) -> usize {
        self.output.lock().unwrap().parser.screen().cursor_position().1.into()
    }

    pub(super) fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap().bytes).into_owned()
    }

    /// Whether the terminal shows what is typed. A program turns that off to read a secret.
    pub(super) fn echoes(&self) -> bool {
        self.master.get_termios().unwrap().local_flags.bits() & LocalModes::ECHO.bits() != 0
    }

    #[track_caller]
    fn waits_until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        let deadline = Instant::now() + MAX_WAIT;
        while !holds(&self.screen()) {
            assert!(Instant::now() < deadline, "expected {what} on:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub(super) fn sees(&self, text: &str) {
        self.waits_until(text, |screen| screen.contains(text));
    }

    /// The status line is drawn last, so a frame that is only half drawn does not count.
    #[track_caller]
    pub(super) fn loses(&self, text: &str) {
        self.waits_until(&format!("no {text}"), |screen| !screen.contains(text) && screen.contains(" mode"));
    }

    #[track_caller]
    pub(super) fn presses(&self, keys: &str, expected: &str) {
        self.press(keys);
        self.sees(expected);
    }

    #[track_caller]
    pub(super) fn enter(&self, line: &str, expected: &str) {
        self.presses(&format!("{line}\r"), expected);
    }

    pub(super) fn terminate(&self) {
        let id = self.child.process_id().unwrap();
        kill_process(Pid::from_raw(id.try_into().unwrap()).unwrap(), Signal::TERM).unwrap();
    }

    pub(super) fn exit_code(&mut self) -> u32 {
        wait_for("the exit", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}
