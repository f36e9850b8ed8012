//! The records of `wit/`, as wasmtime generates them for the sandbox.

pub(crate) use crate::sandbox::rules::{kind, option, refuse_options, side};

type Options = Vec<(String, String)>;

pub(crate) struct Field {
    pub name: String,
    pub type_name: String,
    pub required: bool,
    pub children: u32,
    pub options: Options,
}

pub(crate) struct Array {
    pub length: u32,
    pub validity: Vec<u8>,
    pub offsets: Vec<u8>,
    pub values: Vec<u8>,
}

pub(crate) struct Context {
    pub source: Vec<Field>,
    pub target: Vec<Field>,
    pub keys: Vec<(u32, u32)>,
    pub config: String,
    pub run_id: String,
    pub run_timestamp: i64,
    pub options: Options,
}

pub(crate) struct TargetFilter {
    pub column: u32,
    pub value: Array,
}

pub(crate) struct Plan {
    pub source_columns: Vec<u32>,
    pub target_columns: Vec<u32>,
    pub written_columns: Vec<u32>,
    pub copied_columns: Vec<(u32, u32)>,
    pub takes_repeats: bool,
    pub target_filters: Vec<TargetFilter>,
    pub options: Options,
}

pub(crate) struct Batch {
    pub length: u32,
    pub sides: Vec<u8>,
    pub source: Vec<Array>,
    pub target: Vec<Array>,
    pub options: Options,
}

pub(crate) struct Actions {
    pub kinds: Vec<u8>,
    pub rows: Vec<u8>,
    pub values: Vec<Array>,
    pub reasons: Vec<String>,
    pub options: Options,
}

pub(crate) struct Signature {
    pub name: String,
    pub parameters: Vec<Field>,
    pub returns: Vec<Field>,
    pub options: Options,
}
