load_from:
  - python_module:
      module_name: mes_pipeline.defs.definitions
      location_name: mes_pipeline
