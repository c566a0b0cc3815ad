//! The functions that an `mpi.h` declares, as `bindgen` reads them.

use rankfold_tests::Mpi;
use std::collections::BTreeMap;
use syn::{FnArg, ForeignItem, Item, Pat, ReturnType, Type};

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    /// Without qualifiers, and with a star for each pointer or array: `c_int`, `MPI_Request*`.
    pub kind: String,
}

pub struct Declaration {
    pub parameters: Vec<Parameter>,
    pub result: String,
}

pub fn of(mpi: &Mpi) -> BTreeMap<String, Declaration> {
    let builder = bindgen::builder().header_contents("preprocessed.h", &mpi.header()).allowlist_function("MPI_.*");
    let bindings = builder.formatter(bindgen::Formatter::None).merge_extern_blocks(true).generate().unwrap();
    let mut declarations = BTreeMap::new();
    for item in syn::parse_file(&bindings.to_string()).unwrap().items {
        let Item::ForeignMod(block) = item else { continue };
        for item in block.items {
            let ForeignItem::Fn(function) = item else { continue };
            let parameters = function.sig.inputs.iter().map(parameter).collect();
            let result =
                if let ReturnType::Type(_, result) = &function.sig.output { kind(result) } else { "void".into() };
            declarations.insert(function.sig.ident.to_string(), Declaration { parameters, result });
        }
    }
    assert!(declarations.len() > 300, "only {} functions were found", declarations.len());
    declarations
}

fn parameter(argument: &FnArg) -> Parameter {
    let FnArg::Typed(argument) = argument else { unreachable!("C has no methods") };
    let Pat::Ident(name) = &*argument.pat else { unreachable!("bindgen names every parameter") };
    Parameter { name: name.ident.to_string(), kind: kind(&argument.ty) }
}

fn kind(rust_type: &Type) -> String {
    match rust_type {
        Type::Ptr(pointer) => kind(&pointer.elem) + "*",
        Type::Array(array) => kind(&array.elem),
        Type::Path(path) => path.path.segments.last().unwrap().ident.to_string(),
        _ => unreachable!("MPI has no other types"),
    }
}
