/* Makes the DLPack capsules of rayfeed/_dlpack.py. A consumer may call a capsule's deleter on any
 * thread, and even after Python has shut down, which no ctypes callback would survive. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* These are all in CPython's stable ABI. Declaring them here spares the build Python's headers, and
 * ctypes loads the one binary into every version. */
typedef struct PyObject PyObject;
PyObject *PyCapsule_New(void *pointer, const char *name, void (*destructor)(PyObject *));
int PyCapsule_IsValid(PyObject *capsule, const char *name);
void *PyCapsule_GetPointer(PyObject *capsule, const char *name);
PyObject *PyErr_NoMemory(void);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
int Py_IsInitialized(void);
void Py_IncRef(PyObject *object);
void Py_DecRef(PyObject *object);

/* DLPack's DLTensor, DLManagedTensor and DLManagedTensorVersioned. */
typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_legacy {
    dl_tensor tensor;
    PyObject *owner;
    void (*deleter)(struct dl_legacy *);
} dl_legacy;

typedef struct dl_versioned {
    uint32_t major, minor;
    PyObject *owner;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

static const char legacy_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static void release(void *managed, PyObject *owner) {
    free(managed);
    if (!Py_IsInitialized())
        return;
    const int state = PyGILState_Ensure();
    Py_DecRef(owner);
    PyGILState_Release(state);
}

static void delete_legacy(dl_legacy *managed) {
    release(managed, managed->owner);
}

static void delete_versioned(dl_versioned *managed) {
    release(managed, managed->owner);
}

/* A consumer renames the capsule that it takes, and then calls the deleter itself. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, legacy_name))
        delete_legacy(PyCapsule_GetPointer(capsule, legacy_name));
    else if (PyCapsule_IsValid(capsule, versioned_name))
        delete_versioned(PyCapsule_GetPointer(capsule, versioned_name));
}

/* Returns a new capsule, which holds a reference to `owner` until its deleter runs; or NULL, with a
 * Python exception set. `owner` must keep alive all that `tensor` points to. Needs the GIL. */
PyObject *rf_dlpack_export(const dl_tensor *tensor, PyObject *owner, bool versioned) {
    union {
        dl_legacy legacy;
        dl_versioned versioned;
    } *managed = malloc(sizeof *managed);
    if (!managed)
        return PyErr_NoMemory();
    if (versioned)
        managed->versioned = (dl_versioned){
            .major = 1, .owner = owner, .deleter = delete_versioned, .tensor = *tensor};
    else
        managed->legacy = (dl_legacy){.tensor = *tensor, .owner = owner, .deleter = delete_legacy};

    PyObject *capsule =
        PyCapsule_New(managed, versioned ? versioned_name : legacy_name, destroy_capsule);
    if (capsule)
        Py_IncRef(owner);
    else
        free(managed);
    return capsule;
}
