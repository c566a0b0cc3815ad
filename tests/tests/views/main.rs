//! The HTML report in Chromium and Firefox, and `rankfold top` in a real terminal.

mod address;
mod figures;
mod flames;
mod following;
mod html_jobs;
mod html_simulated;
mod keyboard;
mod layout;
mod page;
mod runs;
mod timeline;
mod top;
mod waits;

/// Names that would run a script, fetch an image or drive a terminal if they were not kept as text.
const HOSTILE: &str = "<img src=x onerror=alert(1)><!--<script>@@script@@&amp;\"'\u{1b}[2J";
/// How the views show it.
const HOSTILE_SHOWN: &str = "<img src=x onerror=alert(1)><!--<script>@@script@@&amp;\"'\\u{1b}[2J";
