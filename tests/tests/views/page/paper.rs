//! Prints the page, and reads the paper with Poppler's tools.

use super::Page;
use rankfold_tests::require_program;
use std::fs;
use std::process::Command;

pub struct Paper {
    /// Its words, with one space between them.
    pub text: String,
    /// The share of its area that is nearer black than grey.
    pub dark_share: f64,
}

impl Page {
    /// `None` without Poppler, which fails the test in CI.
    pub fn print(&mut self) -> Option<Paper> {
        let (to_text, to_image) = (require_program("pdftotext")?, require_program("pdftoppm")?);
        let pdf = tempfile::NamedTempFile::new().unwrap();
        fs::write(&pdf, self.browser.print()).unwrap();
        let text = Command::new(to_text).arg("-raw").arg(pdf.path()).arg("-").output().unwrap().stdout;
        // A byte for each pixel, and a header of a few bytes for each sheet.
        let greys = Command::new(to_image).args(["-gray", "-r", "20"]).arg(pdf.path()).output().unwrap().stdout;
        Some(Paper {
            text: String::from_utf8(text).unwrap().split_whitespace().collect::<Vec<_>>().join(" "),
            dark_share: greys.iter().filter(|grey| **grey < 64).count() as f64 / greys.len() as f64,
        })
    }
}
