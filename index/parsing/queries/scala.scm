(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(object_definition name: (_) @name) @class
(trait_definition name: (_) @name) @class
(enum_definition name: (_) @name) @class
(function_declaration name: (_) @name) @declaration
(type_definition name: (_) @name) @declaration
(object_definition body: (_ (val_definition pattern: (identifier) @name) @declaration))

(import_declaration) @import @module
