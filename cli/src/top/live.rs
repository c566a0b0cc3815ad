//! The live view's loop: keys on this thread, and readings of the run on another, so that keys never wait.

use super::screen::Screen;
use super::snapshot::{Reader, Snapshot};
use crate::stamp::Stamp;
use anyhow::{Context, Result};
use rankfold_archive::OpenError;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};
use std::{io, thread};

const FRAME: Duration = Duration::from_millis(250);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// The pause after a reading is this many times its length: login nodes and file systems are shared.
const PAUSE_FACTOR: u32 = 4;
const PAGE_LINES: i32 = 10;

type Reading = Result<Snapshot, OpenError>;

pub fn watch(reader: Reader, first: Snapshot) -> Result<ExitCode> {
    let is_told_to_end = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, is_told_to_end.clone())?;
    }
    let (sender, readings) = mpsc::sync_channel(1);
    let stamp = first.stamp.clone();
    thread::spawn(move || read_on(reader, stamp, &sender));

    let outcome = ratatui::try_init()
        .and_then(|mut terminal| show(&mut terminal, Screen::new(first), &readings, &is_told_to_end));
    ratatui::restore();
    outcome.context("cannot use the terminal; try --once")?;
    Ok(ExitCode::SUCCESS)
}

fn read_on(mut reader: Reader, mut seen: Stamp, sender: &SyncSender<Reading>) {
    let mut pause = SHORTEST_PAUSE;
    loop {
        thread::sleep(pause);
        let (started, stamp) = (Instant::now(), Stamp::of(&reader.directory));
        if stamp != seen && sender.send(reader.snapshot()).is_err() {
            return;
        }
        seen = stamp;
        pause = SHORTEST_PAUSE.max(started.elapsed() * PAUSE_FACTOR);
    }
}

fn show(
    terminal: &mut DefaultTerminal,
    mut screen: Screen,
    readings: &Receiver<Reading>,
    is_told_to_end: &AtomicBool,
) -> io::Result<()> {
    // Relaxed: the flag guards no other data.
    while !is_told_to_end.load(Ordering::Relaxed) {
        for reading in readings.try_iter() {
            screen.trouble = reading.as_ref().err().map(ToString::to_string);
            screen.snapshot = reading.unwrap_or(screen.snapshot);
        }
        terminal.draw(|frame| screen.draw(frame))?;
        if event::poll(FRAME)?
            && let Event::Key(key) = event::read()?
        {
            match key.code {
                KeyCode::Char('q' | 'Q') | KeyCode::Esc => break,
                KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => break,
                KeyCode::Char('w') => screen.shows_whole_run ^= true,
                KeyCode::Down | KeyCode::Char('j') => screen.scroll_by(1),
                KeyCode::Up | KeyCode::Char('k') => screen.scroll_by(-1),
                KeyCode::PageDown | KeyCode::Char(' ') => screen.scroll_by(PAGE_LINES),
                KeyCode::PageUp => screen.scroll_by(-PAGE_LINES),
                _ => {}
            }
        }
    }
    Ok(())
}
