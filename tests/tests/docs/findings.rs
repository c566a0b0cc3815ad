//! The page of findings has an entry for everything that the report can conclude.

use crate::page::Page;
use rankfold_report::model::{Cause, FindingKind};
use serde::de::DeserializeOwned;

/// Each variant of an enum, with its name in the JSON. Serde lists the names when it meets one that it does not know.
fn variants<Enum: DeserializeOwned>() -> Vec<(String, Enum)> {
    let error = serde_json::from_value::<Enum>("?".into()).err().unwrap().to_string();
    let names = error.split_once("expected one of").unwrap().1.split('`').skip(1).step_by(2);
    let variants: Vec<_> = names.map(|name| (name.to_owned(), serde_json::from_value(name.into()).unwrap())).collect();
    assert!(variants.len() > 2, "{error}");
    variants
}

/// The name and the text of each section that is headed by a name in backticks.
fn entries(page: &Page) -> Vec<(&str, &str)> {
    let sections = page.text.split("\n##").filter_map(|section| section.strip_prefix("# `"));
    sections.map(|section| section.split_once("`\n").unwrap()).collect()
}

#[test]
fn the_entries_are_exactly_the_kinds_of_finding_and_the_causes() {
    let page = Page::read("docs/findings.md");
    let kinds = variants::<FindingKind>().into_iter().map(|(name, _)| name);
    let mut in_code: Vec<_> = kinds.chain(variants::<Cause>().into_iter().map(|(name, _)| name)).collect();
    let mut on_page: Vec<_> = entries(&page).into_iter().map(|(name, _)| name).collect();
    in_code.sort_unstable();
    on_page.sort_unstable();
    assert_eq!(on_page, in_code);
}

#[test]
fn every_entry_shows_its_message_and_says_what_to_do() {
    let (page, kinds) = (Page::read("docs/findings.md"), variants::<FindingKind>());
    for (name, text) in entries(&page) {
        assert!(text.contains("```text") && text.contains("**What to do.**"), "{name}");
        let is_kind = kinds.iter().any(|(kind, _)| kind == name);
        assert!(!is_kind || text.contains("**Reported when**"), "{name}");
    }
}

#[test]
fn the_index_leads_from_each_heading_of_the_report_to_its_entry() {
    let page = Page::read("docs/findings.md");
    for (name, kind) in variants::<FindingKind>() {
        let (heading, link) = (format!("| {}", kind.title()), format!("](#{name})"));
        assert!(page.text.lines().any(|row| row.starts_with(&heading) && row.contains(&link)), "{name}");
    }
}
