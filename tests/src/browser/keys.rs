//! The keys that tests press, as the two protocols spell them.

pub struct Key {
    /// The `key` of a keyboard event.
    pub name: String,
    /// Windows' number for it, which Chromium needs in order to act on it.
    pub code: u32,
    /// The character that stands for it in WebDriver.
    pub character: char,
    /// What it types.
    pub text: String,
}

const NAMED: [(&str, u32, char); 10] = [
    ("Backspace", 8, '\u{e003}'),
    ("Tab", 9, '\u{e004}'),
    ("Enter", 13, '\u{e006}'),
    ("Escape", 27, '\u{e00c}'),
    ("PageUp", 33, '\u{e00e}'),
    ("PageDown", 34, '\u{e00f}'),
    ("ArrowLeft", 37, '\u{e012}'),
    ("ArrowUp", 38, '\u{e013}'),
    ("ArrowRight", 39, '\u{e014}'),
    ("ArrowDown", 40, '\u{e015}'),
];

impl Key {
    pub const SHIFT: char = '\u{e008}';

    pub fn named(name: &str) -> Self {
        match NAMED.into_iter().find(|(known, ..)| *known == name) {
            Some((_, code, character)) => {
                Self { name: name.into(), code, character, text: if name == "Enter" { "\r" } else { "" }.into() }
            }
            None => Self { name: name.into(), code: 0, character: name.parse().expect(name), text: name.into() },
        }
    }
}
