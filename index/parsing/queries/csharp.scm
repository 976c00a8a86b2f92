(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(namespace_declaration name: (_) @name) @scope
(property_declaration name: (_) @name) @declaration
(delegate_declaration name: (_) @name) @declaration

(using_directive [(qualified_name) (identifier)] @module) @import
