(config_file (body (block (string_lit (template_literal) @name) . (block_start)) @class))
(config_file
  (body
    (block (identifier) @_kind (body (attribute (identifier) @name) @declaration))
    (#eq? @_kind "locals")))
(config_file (body) @transparent)
