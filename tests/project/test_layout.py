"""The shape of the package. import-linter holds the order of its folders."""

import grimp


def test_no_files_import_each_other_however_indirectly():
    graph = grimp.build_graph("boundcheck", cache_dir=None)
    cycles = [
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if graph.chain_exists(imported, module)
    ]
    assert len(graph.modules) > 300
    assert not cycles
