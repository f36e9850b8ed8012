//! The read-only files that a component carries. They are served from its bytes, and never reach a disk.

mod wasi;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

pub(crate) use self::wasi::FileSystem;
use crate::text::excerpt;
use crate::{Error, Result};

/// Files and folders together. The tree is in the host's memory.
const MAX_NODES: usize = 65_536;
const MAX_PATH_BYTES: usize = 1024;
const ROOT: usize = 0;

/// A tree, whose nodes are known by their indexes. Without files it has no root either.
#[derive(Clone, Debug, Default)]
pub(crate) struct Files(Arc<[Node]>);

#[derive(Debug)]
enum Node {
    File(Bytes),
    Folder { parent: usize, children: BTreeMap<String, usize> },
}

impl Files {
    pub(crate) fn new(files: Vec<(&str, Bytes)>) -> Result<Self> {
        if files.is_empty() {
            return Ok(Self::default());
        }
        let mut nodes = vec![Node::Folder { parent: ROOT, children: BTreeMap::new() }];
        for (path, content) in files {
            let refusal = |problem| Error::invalid_component(format!("its file `{}` {problem}", excerpt(path)));
            add(&mut nodes, path, content).map_err(refusal)?;
        }
        Ok(Self(nodes.into()))
    }

    pub(crate) fn count(&self) -> usize {
        self.0.iter().filter(|node| matches!(node, Node::File(_))).count()
    }

    fn find(&self, start: usize, path: &str) -> std::result::Result<usize, ErrorCode> {
        if path.len() > MAX_PATH_BYTES {
            return Err(ErrorCode::NameTooLong);
        }
        if path.is_empty() {
            return Err(ErrorCode::NoEntry);
        }
        path.split('/').try_fold(start, |index, name| match (&self.0[index], name) {
            (Node::File(_), _) => Err(ErrorCode::NotDirectory),
            (_, "" | ".") => Ok(index),
            (Node::Folder { parent, .. }, "..") => Ok(*parent),
            (Node::Folder { children, .. }, name) => children.get(name).copied().ok_or(ErrorCode::NoEntry),
        })
    }
}

fn add(nodes: &mut Vec<Node>, path: &str, content: Bytes) -> std::result::Result<(), String> {
    if path.len() > MAX_PATH_BYTES {
        return Err(format!("has a path of more than {MAX_PATH_BYTES} bytes"));
    }
    let names: Vec<_> = path.split('/').skip(1).collect();
    if !path.starts_with('/') || names.iter().any(|name| ["", ".", ".."].contains(name)) {
        return Err("has no plain path from `/`".into());
    }
    let mut index = ROOT;
    let mut is_new = false;
    for name in names {
        let next = nodes.len();
        let Node::Folder { children, .. } = &mut nodes[index] else { return Err("is within another file".into()) };
        let child = *children.entry(name.into()).or_insert(next);
        is_new = child == next;
        if is_new {
            nodes.push(Node::Folder { parent: index, children: BTreeMap::new() });
        }
        index = child;
    }
    if !is_new {
        return Err("has the path of another file or folder".into());
    }
    if nodes.len() > MAX_NODES {
        return Err(format!("is past the limit of {MAX_NODES} files and folders"));
    }
    nodes[index] = Node::File(content);
    Ok(())
}
