//! Draws the live view: the heading, a chart of the efficiencies, and the sections beneath it.

use super::sections::{self, Section, Tone};
use super::snapshot::Snapshot;
use crate::contrast::Trait;
use rankfold_report::model::WindowLoad;
use rankfold_report::text::{Page, coarse_seconds, percent};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Paragraph};

const RECENT_WINDOWS: usize = 120;
/// On a lower terminal the words need all the room.
const LEAST_HEIGHT_FOR_A_CHART: u16 = 20;

type Figure = fn(&WindowLoad) -> Option<f64>;

/// The last is drawn on top.
const CURVES: [(&str, Color, Figure); 3] = [
    ("communication", Color::Magenta, |window| window.communication),
    ("load balance", Color::Yellow, |window| window.load_balance),
    ("parallel", Color::Cyan, |window| window.parallel),
];

pub struct Screen {
    pub snapshot: Snapshot,
    /// Why the latest reading failed.
    pub trouble: Option<String>,
    pub shows_whole_run: bool,
    scroll: usize,
}

impl Screen {
    pub fn new(snapshot: Snapshot) -> Self {
        Self { snapshot, trouble: None, shows_whole_run: false, scroll: 0 }
    }

    pub fn scroll_by(&mut self, lines: i32) {
        self.scroll = self.scroll.saturating_add_signed(lines as isize);
    }

    pub fn draw(&mut self, frame: &mut Frame) {
        let (snapshot, area) = (&self.snapshot, frame.area());
        let width = usize::from(area.width);
        let state = self.trouble.clone().unwrap_or_else(|| sections::state(snapshot));
        let mut heading = vec![Line::from(sections::title(snapshot)).bold()];
        let sentences = [state, sections::efficiency(snapshot)];
        heading.extend(sentences.iter().flat_map(|sentence| wrapped("", sentence, width)).map(Line::from));
        let sections = sections::all(snapshot, sections::Style::Live);
        let lines: Vec<_> = sections.iter().flat_map(|section| lines_of(section, width)).collect();

        let has_chart = area.height >= LEAST_HEIGHT_FOR_A_CHART && !snapshot.report.timeline.is_empty();
        let chart_height = if has_chart { (area.height / 3).min(14) } else { 0 };
        let heights = [heading.len() as u16, chart_height].map(Constraint::Length);
        let [top, chart, body, bottom] =
            Layout::vertical([heights[0], heights[1], Constraint::Fill(1), Constraint::Length(1)]).areas(area);
        frame.render_widget(Paragraph::new(heading), top);
        if has_chart {
            self.draw_chart(frame, chart);
        }

        let hidden = lines.len().saturating_sub(body.height.into());
        self.scroll = self.scroll.min(hidden);
        frame.render_widget(Paragraph::new(lines[self.scroll..].to_vec()), body);
        let span = if self.shows_whole_run { "latest windows" } else { "whole run" };
        let more =
            if hidden > 0 { format!("   ↑↓ scroll ({} below)", hidden - self.scroll) } else { String::new() };
        frame.render_widget(Line::from(format!(" q quit   w {span}{more}")).reversed(), bottom);
    }

    fn draw_chart(&self, frame: &mut Frame, area: Rect) {
        let timeline = &self.snapshot.report.timeline;
        let first = if self.shows_whole_run { 0 } else { timeline.len().saturating_sub(RECENT_WINDOWS) };
        let windows = &timeline[first..];
        let (start, end) = (windows[0].start_seconds, windows[windows.len() - 1].end_seconds);
        let latest = self.snapshot.recent.window.as_ref().map(WindowLoad::of).unwrap_or_default();
        let key =
            |(name, colour, of): &(&str, Color, Figure)| format!("━ {name} {}   ", percent(of(&latest))).fg(*colour);
        let legend: Vec<Span> = ["Latest   ".bold()].into_iter().chain(CURVES.iter().rev().map(key)).collect();

        let points = CURVES.map(|(_, _, of)| {
            let level = |window: &WindowLoad| of(window).map(|y| [(window.start_seconds, y), (window.end_seconds, y)]);
            windows.iter().filter_map(level).flatten().collect::<Vec<_>>()
        });
        let curves = CURVES.iter().zip(&points).map(|((_, colour, _), points)| {
            Dataset::default().marker(Marker::Braille).graph_type(GraphType::Line).fg(*colour).data(points)
        });
        let chart = Chart::new(curves.collect())
            .x_axis(Axis::default().bounds([start, end]).labels([start, end].map(coarse_seconds)).dim())
            .y_axis(Axis::default().bounds([0.0, 1.0]).labels(["0%", "50%", "100%"]).dim());
        let [above, below] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        frame.render_widget(Line::from(legend), above);
        frame.render_widget(chart, below);
    }
}

fn lines_of(section: &Section, width: usize) -> Vec<Line<'static>> {
    let mut lines = vec![Line::from(section.title.clone()).bold()];
    for (text, tone) in &section.lines {
        let pieces = if section.is_prose { wrapped("- ", text, width) } else { vec![format!("  {text}")] };
        lines.extend(pieces.into_iter().map(|piece| Line::styled(piece, style(*tone))));
    }
    lines
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Normal => Style::new(),
        Tone::Quiet => Style::new().dim(),
        Tone::Alarm => Style::new().red().bold(),
        Tone::Of(Trait::ComputesMore) => Style::new().red(),
        Tone::Of(Trait::ComputesLess) => Style::new().cyan(),
        Tone::Of(Trait::MoreIo) => Style::new().green(),
        Tone::Of(Trait::OtherWaits) => Style::new().magenta(),
        Tone::Of(Trait::MoreTraffic | Trait::LessTraffic) => Style::new().yellow(),
    }
}

fn wrapped(lead: &str, text: &str, width: usize) -> Vec<String> {
    let mut page = Page::of_width(width);
    page.paragraph(lead, text);
    page.finish().lines().map(String::from).collect()
}
