//! Turns the names in binaries into those in source code.

pub(super) fn demangled(name: &str) -> String {
    match name.strip_prefix("__").and_then(|name| name.split_once("_MOD_")) {
        Some((fortran_module, procedure)) => format!("{fortran_module}::{procedure}"),
        // A short plain name, such as `f`, is also the mangled name of a type.
        None if !name.starts_with('_') => name.to_owned(),
        None => addr2line::demangle_auto(name.into(), None).into_owned(),
    }
}

/// `Grid::swap` for `Grid::swap(int, void (*)(int)) const`.
pub fn without_parameters(function: &str) -> &str {
    let Some(close) = function.rfind(')').filter(|close| !function[*close..].contains("::")) else { return function };
    let mut depth = 0;
    let open = function[..=close].rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    });
    &function[..open.unwrap_or(function.len())]
}

/// The routine as its author would name it. The copies, cold parts and parallel regions that a compiler
/// has made of it, with a suffix after a dot, all have that one name.
pub(super) fn routine(symbol: &str) -> String {
    let symbol = symbol.split(['.', '@']).next().filter(|stem| !stem.is_empty()).unwrap_or(symbol);
    let is_fortran = |name: &&str| {
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && !name.ends_with('_')
            && !name.contains(|character: char| character.is_ascii_uppercase())
    };
    // The other forms are Intel's and LLVM's.
    match (symbol.strip_suffix('_').filter(is_fortran), symbol.strip_prefix("_Q")) {
        (Some(name), _) => name.replacen("_mp_", "::", 1),
        (_, Some(name)) => {
            name.split(char::is_uppercase).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("::")
        }
        _ if symbol == "MAIN__" => "MAIN".to_owned(),
        _ => without_parameters(&demangled(symbol)).to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_demangled_and_shortened() {
        assert_eq!(demangled("f"), "f");
        assert_eq!(demangled("__solver_MOD_step"), "solver::step");
        assert_eq!(demangled("_ZNK4Grid4swapEiPFviE"), "Grid::swap(int, void (*)(int)) const");
        assert_eq!(without_parameters("Grid::swap(int, void (*)(int)) const"), "Grid::swap");
        assert_eq!(without_parameters("(anonymous namespace)::step"), "(anonymous namespace)::step");
        assert_eq!(without_parameters("main"), "main");
    }

    #[test]
    fn a_routine_has_one_name_whatever_the_compiler_made_of_it() {
        let steps = ["__solver_MOD_step._omp_fn.3", "solver_mp_step_", "_QMsolverPstep", "_ZN6solver4stepEi.cold"];
        assert_eq!(steps.map(routine), ["solver::step"; 4]);
        assert_eq!(["h_psi_", "h_psi_.constprop.0", "_QPh_psi", "h_psi@@VERSION_2"].map(routine), ["h_psi"; 4]);
        let kept = ["__memmove_avx", "Work_", "two__", ".omp_outlined."];
        assert_eq!(kept.map(routine), kept);
    }
}
