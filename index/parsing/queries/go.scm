(function_declaration name: (_) @name) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name) @function
(type_spec name: (_) @name) @class
(type_alias name: (_) @name) @class
(type_declaration . (_) .) @wrapper
(source_file (const_declaration (const_spec name: (_) @name) @declaration))
(source_file (var_declaration (var_spec name: (_) @name) @declaration))
(source_file (var_declaration (var_spec_list (var_spec name: (_) @name) @declaration)))

(import_declaration) @import
(import_spec path: (_ (_) @module))
