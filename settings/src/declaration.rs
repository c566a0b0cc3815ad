//! What is declared about an option, and the macro that makes `Settings` from the declarations.

use crate::{SettingError, Settings};
use std::ffi::OsStr;

/// How an option is written on a command line. The text names its value in the help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Switch,
    Value(&'static str),
    /// May be given several times; the values are joined by `separator`.
    List {
        value: &'static str,
        separator: &'static str,
    },
}

#[derive(Debug)]
pub struct Declaration {
    /// Without its dashes.
    pub flag: &'static str,
    pub short: Option<char>,
    pub variable: &'static str,
    pub form: Form,
    /// As it would be typed. Empty means unset.
    pub default: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) parse: fn(&mut Settings, &str) -> Result<(), String>,
    pub(crate) show: fn(&Settings) -> String,
}

impl Declaration {
    pub fn help(&self) -> &'static str {
        self.doc.trim_start()
    }

    /// Sets this option, or leaves `settings` alone. `name` is what an error calls the option.
    pub fn apply(&self, settings: &mut Settings, name: &str, value: &OsStr) -> Result<(), SettingError> {
        let parsed = match value.to_str() {
            Some(text) => (self.parse)(settings, text.trim()),
            None => Err("UTF-8 text".to_owned()),
        };
        parsed.map_err(|expected| SettingError::BadValue {
            name: name.to_owned(),
            value: value.to_string_lossy().into_owned(),
            expected,
        })
    }

    /// This option's value as it would be typed. Parsing it gives the value back.
    pub fn typed(&self, settings: &Settings) -> String {
        (self.show)(settings)
    }
}

macro_rules! declare {
    ($(
        $(#[doc = $doc:literal])+
        $field:ident: $type:ty = $default:literal,
        $flag:literal $(or $short:literal)?, $variable:literal, $form:expr, $syntax:expr;
    )+) => {
        /// The value of every option.
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct Settings {
            $($(#[doc = $doc])+ pub $field: $type,)+
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $syntax.parse($default).expect("a declared default is valid"),)+ }
            }
        }

        /// Every option, in the order of the help and the reference.
        pub static DECLARATIONS: &[Declaration] = &[$(
            Declaration {
                flag: $flag,
                short: declare!(@short $($short)?),
                variable: $variable,
                form: $form,
                default: $default,
                doc: concat!($($doc),+),
                parse: |settings, text| $syntax.parse(text).map(|value| settings.$field = value),
                show: |settings| $syntax.show(&settings.$field),
            },
        )+];
    };
    (@short) => { None };
    (@short $short:literal) => { Some($short) };
}
pub(crate) use declare;
