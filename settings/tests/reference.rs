//! The table in `docs/settings.md` is the declarations'. `RANKFOLD_TEST_UPDATE=1` rewrites it.

use rankfold_settings::{DECLARATIONS, Declaration, Form};
use std::{env, fs};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md");
const HEAD: &str = "| option | variable | default | meaning |\n|---|---|---|---|\n";

fn row(option: &Declaration) -> String {
    let short = option.short.map(|short| format!("`-{short}`, ")).unwrap_or_default();
    let rest = match option.form {
        Form::Switch => "`".to_owned(),
        Form::Value(value) => format!(" {value}`"),
        Form::List { value, .. } => format!(" {value}` (repeatable)"),
    };
    let default: Vec<_> = option.default.split_terminator(':').map(|part| format!("`{part}`")).collect();
    format!("| {short}`--{}{rest} | `{}` | {} | {} |\n", option.flag, option.variable, default.join(" "), option.help())
}

#[test]
fn the_reference_lists_every_option_as_declared() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (before, rest) = page.split_once(HEAD).unwrap();
    let after: String = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
    let expected = format!("{before}{HEAD}{}{after}", DECLARATIONS.iter().map(row).collect::<String>());
    if env::var_os("RANKFOLD_TEST_UPDATE").is_some() {
        fs::write(PAGE, expected).unwrap();
    } else {
        assert!(page == expected, "run `RANKFOLD_TEST_UPDATE=1 cargo test -p rankfold-settings`");
    }
}
