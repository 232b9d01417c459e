from expert.adapters.pyinstaller import find_editable as pre_find_module_path  # noqa: F401
